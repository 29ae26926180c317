"""Reads what the user's source does to a container, which it knows by name alone."""

import ast
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tfprobe.ingest.source import FUNCTIONS, statements

_ADDING_METHODS = ("add", "append", "appendleft", "extend", "insert", "put", "setdefault", "update")
_REMOVING_METHODS = ("clear", "discard", "get_nowait", "pop", "popitem", "popleft", "remove")
CONCATENATING = {"concat", "concatenate", "column_stack", "dstack", "hstack", "row_stack", "vstack"}
_JOINING = CONCATENATING | {"array", "asarray", "stack"}
_LOOPS = (ast.For, ast.While)
_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: math.pow,
}


class Bound(NamedTuple):
    line: int
    items: int | None


class _Check(NamedTuple):
    """A condition that asks whether the container is full."""

    is_true_when_full: bool
    limit: ast.expr | None


def added_to(node: ast.AST) -> str | None:
    match node:
        case ast.Call(func=ast.Attribute(value=target, attr=method)) if method in _ADDING_METHODS:
            return last_name(target)
        case ast.Subscript(value=target, ctx=ast.Store()) | ast.AugAssign(target=target):
            return last_name(target)
        case ast.FunctionDef(name=name, decorator_list=decorators) if any(
            "cache" in ast.unparse(d) for d in decorators
        ):
            return name
    return None


def bound_of(name: str, tree: ast.Module) -> Bound | None:
    return min(_Container(name, tree).bounds(), key=lambda bound: bound.line, default=None)


class _Container:
    def __init__(self, name: str, tree: ast.Module) -> None:
        self._name, self._tree = name, tree
        self._values: dict[str | None, list[ast.expr]] = {}
        self._counters: set[str | None] = set()
        for node in ast.walk(tree):
            for variable, value in assignments(node):
                self._values.setdefault(variable, []).append(value)
            if isinstance(node, ast.AugAssign):
                self._counters.add(last_name(node.target))
            elif isinstance(node, ast.For) and ast.unparse(node.iter).startswith(("range(", "enumerate(")):
                self._counters.add(last_name(getattr(node.target, "elts", [node.target])[0]))

    def bounds(self) -> Iterator[Bound]:
        yield from (Bound(loop.lineno, None) for loop in self._collecting_loops())
        for scope in filter(self._repeats, ast.walk(self._tree)):
            for node in ast.walk(scope):
                for statement, limit in (*self._guards(node), *self._trims(node)):
                    items = self._number(limit)
                    yield Bound(statement.lineno, round(items) if items and 0 < items < 2**63 else None)

    def _collecting_loops(self) -> Iterator[ast.For]:
        """Those whose results are joined into one array afterwards. They are wanted whole, and end with their data."""
        for scope in (self._tree, *(node for node in statements(self._tree) if isinstance(node, FUNCTIONS))):
            is_new = False
            for place, one in enumerate(scope.body):
                if is_new and isinstance(one, ast.For) and self._adds([one]) and self._joins(scope.body[place + 1 :]):
                    yield one
                is_new = is_new or any(name == self._name for name, _ in assignments(one))

    def _joins(self, block: list[ast.stmt]) -> bool:
        calls = (node for statement in block for node in ast.walk(statement) if isinstance(node, ast.Call))
        joined = (argument for call in calls if last_name(call.func) in _JOINING for argument in call.args[:1])
        return any(isinstance(argument, ast.Name) and argument.id == self._name for argument in joined)

    def _repeats(self, scope: ast.AST) -> bool:
        """What a function does after the loop that fills the container comes too late to bound it."""
        loops = (node for node in ast.walk(scope) if isinstance(node, _LOOPS))
        return isinstance(scope, _LOOPS) or (isinstance(scope, FUNCTIONS) and not self._adds(loops))

    def _guards(self, parent: ast.AST) -> Iterator[tuple[ast.stmt, ast.expr | None]]:
        """Conditions under which a full container loses something, or is given no more."""
        for block in (getattr(parent, field, None) for field in ("body", "orelse")):
            for position, node in enumerate(block if isinstance(block, list) else ()):
                if isinstance(node, ast.If | ast.While) and (check := self._check(node.test)):
                    body_first = node.body, node.orelse
                    full, not_full = body_first if check.is_true_when_full else body_first[::-1]
                    if full and isinstance(full[-1], ast.Return | ast.Continue | ast.Break):
                        not_full = [*not_full, *(block or [])[position + 1 :]]
                    # An addition that only follows a count, as in "every hundredth step", ends nowhere.
                    if self._removes(full) or (check.limit and self._adds(not_full)):
                        yield node, check.limit

    def _trims(self, node: ast.AST) -> Iterator[tuple[ast.stmt, ast.expr | None]]:
        """Statements that keep only one end of the container, or that write to it as to a ring."""
        match node:
            case ast.Delete(targets=[ast.Subscript(slice=ast.Slice(lower=lower, upper=upper)) as target]):
                if last_name(target) == self._name and (kept := _kept(upper, lower)):
                    yield node, kept
            case ast.Assign(targets=[target], value=value) if last_name(target) == self._name:
                if isinstance(value, ast.Subscript) and isinstance(value.slice, ast.Slice):
                    is_own = any(last_name(part) == self._name for part in ast.walk(value.value))
                    if is_own and (kept := _kept(value.slice.lower, value.slice.upper)):
                        yield node, kept
                if isinstance(target, ast.Subscript):
                    for index in self._meanings(target.slice):
                        if _is_remainder(index):
                            yield node, getattr(index, "right", None)

    def _check(self, test: ast.expr) -> _Check | None:
        match test:
            case ast.UnaryOp(op=ast.Not(), operand=operand) if check := self._check(operand):
                return _Check(not check.is_true_when_full, check.limit)
            case ast.BoolOp(values=parts):
                return next(filter(None, map(self._check, parts)), None)
            case ast.Compare(left=left, ops=[ast.Eq()]) if _is_remainder(left):
                return _Check(True, None)
            case ast.Compare(left=left, ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() | ast.Eq() as how]):
                for count, limit, more in (
                    (left, test.comparators[0], ast.Gt | ast.GtE | ast.Eq),
                    (test.comparators[0], left, ast.Lt | ast.LtE | ast.Eq),
                ):
                    # Comparing with 0 or 1 asks whether it is empty.
                    if self._number(limit) in (0, 1):
                        continue
                    if any(map(self._is_length, self._meanings(count))):
                        return _Check(isinstance(how, more), limit)
                    if last_name(count) in self._counters:
                        return _Check(isinstance(how, more), None)
        return None

    def _is_length(self, node: ast.expr) -> bool:
        calls = (part for part in ast.walk(node) if isinstance(part, ast.Call) and last_name(part.func) == "len")
        return any(last_name(argument) in (self._name, "self") for call in calls for argument in call.args)

    def _adds(self, block: Iterable[ast.AST]) -> bool:
        return any(added_to(node) == self._name for statement in block for node in ast.walk(statement))

    def _removes(self, block: Iterable[ast.AST]) -> bool:
        return any(self._name in _removed_from(node) for statement in block for node in ast.walk(statement))

    def _meanings(self, node: ast.expr) -> list[ast.expr]:
        """The expression, and whatever is assigned to it if it is a variable."""
        return [node, *self._values.get(last_name(node), ())] if isinstance(node, ast.Name | ast.Attribute) else [node]

    def _number(self, node: ast.expr | None, depth: int = 3) -> float | None:
        match node:
            case ast.Constant(value=int() | float() as number):
                return number
            case ast.Call(func=ast.Name(id="int"), args=[argument]):
                return self._number(argument, depth)
            case ast.BinOp(left=left, op=how, right=right) if type(how) in _ARITHMETIC:
                first, second = self._number(left, depth), self._number(right, depth)
                try:
                    return None if first is None or second is None else _ARITHMETIC[type(how)](first, second)
                except (OverflowError, ValueError):
                    return None
            case ast.Name() | ast.Attribute() if depth and last_name(node) not in self._counters:
                values = self._values.get(last_name(node), [])
                return self._number(values[0], depth - 1) if len(values) == 1 else None
        return None


def assignments(node: ast.AST) -> Iterator[tuple[str | None, ast.expr]]:
    match node:
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            yield from zip(map(last_name, targets), values, strict=False)
        case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
            if not isinstance(target, ast.Subscript):
                yield last_name(target), value
        case ast.AugAssign(target=target, op=ast.Mod() as how, value=value):
            yield last_name(target), ast.BinOp(target, how, value)


def _removed_from(node: ast.AST) -> list[str | None]:
    match node:
        case ast.Call(func=ast.Attribute(value=target, attr=method)) if method in _REMOVING_METHODS:
            return [last_name(target)]
        case ast.Call(func=function, args=[target]) if last_name(function) == "heappop":
            return [last_name(target)]
        case ast.Delete(targets=targets):
            return list(map(last_name, targets))
    # It starts anew, or keeps a part of itself.
    return [name for name, value in assignments(node) if not isinstance(value, ast.BinOp)]


def _kept(lower: ast.expr | None, upper: ast.expr | None) -> ast.expr | None:
    """N, for the slices [-N:] and [:N]."""
    match lower, upper:
        case ast.UnaryOp(op=ast.USub(), operand=length), None:
            return length
        case None, ast.expr() if not isinstance(upper, ast.UnaryOp):
            return upper
    return None


def _is_remainder(node: ast.expr) -> bool:
    """With text on its left, % formats."""
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) and not isinstance(node.left, ast.Constant)


def last_name(node: ast.AST) -> str | None:
    while isinstance(node, ast.Subscript):
        node = node.value
    return getattr(node, "id", None) or getattr(node, "attr", None)

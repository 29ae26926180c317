"""The other names under which the user's source knows a container: variables set to it, and parameters given it."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tfprobe.ingest.containers import assignments, last_name
from tfprobe.ingest.source import FUNCTIONS, statements

Function = ast.FunctionDef | ast.AsyncFunctionDef
_ALL_LINES = range(sys.maxsize)


class Alias(NamedTuple):
    name: str
    # Where it means the container. An attribute does so in any file.
    file: str | None = None
    lines: range = _ALL_LINES

    def holds_at(self, file: str, line: int) -> bool:
        return self.file in (None, file) and line in self.lines


class Aliases:
    def __init__(self, trees: Mapping[str, ast.Module]) -> None:
        self._callees = defaultdict[str | None, list[tuple[str, Function]]](list)
        for file, tree in trees.items():
            for node in statements(tree):
                if isinstance(node, FUNCTIONS):
                    self._callees[node.name].append((file, node))
                elif isinstance(node, ast.ClassDef):
                    makers = (one for one in node.body if isinstance(one, FUNCTIONS) and one.name == "__init__")
                    self._callees[node.name] += [(file, one) for one in makers]
        self._links = defaultdict[str | None, list[tuple[str, int, Alias]]](list)
        for file, tree in trees.items():
            for value, alias in self._handed_on(file, tree, _ALL_LINES):
                if isinstance(value, ast.Name | ast.Attribute):
                    self._links[last_name(value)].append((file, value.lineno, alias))

    def of(self, name: str) -> list[Alias]:
        found = [Alias(name)]
        for known in found:
            found += {one for file, line, one in self._links[known.name] if known.holds_at(file, line)} - set(found)
        return found[1:]

    def _handed_on(self, file: str, scope: ast.AST, lines: range) -> Iterator[tuple[ast.expr, Alias]]:
        pending = list(ast.iter_child_nodes(scope))
        for node in pending:
            if isinstance(node, FUNCTIONS):
                yield from self._handed_on(file, node, _lines(node))
                continue
            pending += ast.iter_child_nodes(node)
            is_attribute = isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Attribute)
            for name, value in assignments(node):
                if name:
                    yield value, Alias(name) if is_attribute else Alias(name, file, lines)
            if isinstance(node, ast.Call):
                for home, callee in self._callees.get(last_name(node.func), ()):
                    yield from ((value, Alias(name, home, _lines(callee))) for name, value in _bound(callee, node))


def _lines(function: Function) -> range:
    return range(function.lineno, (function.end_lineno or function.lineno) + 1)


def _bound(callee: Function, call: ast.Call) -> Iterator[tuple[str, ast.expr]]:
    names = [one.arg for one in (*callee.args.posonlyargs, *callee.args.args) if one.arg not in ("self", "cls")]
    yield from zip(names, call.args, strict=False)
    yield from ((one.arg, one.value) for one in call.keywords if one.arg)

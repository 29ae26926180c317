"""A product of one-hot rows and a table is a lookup."""

from collections.abc import Iterator

import libcst as cst

from tfprobe.tuning.seen import Edit, Seen, at
from tfprobe.tuning.source import Source, argument, last_name, walk
from tfprobe.tuning.splices import Splice, imported, replaced, without_statement


def propose(seen: Seen) -> Iterator[Edit]:
    for finding, source, call in seen.blamed_calls("gather", "one_hot"):
        yield from _as_lookup(source, call, finding.cost_seconds or 0)


def _as_lookup(source: Source, call: cst.Call, seconds: float) -> Iterator[Edit]:
    ids, (rows, removed) = argument(call, "indices", 0), _only_use(source, call)
    is_plain = all(one.keyword.value in ("indices", "depth", "dtype") for one in call.args if one.keyword)
    if ids and is_plain and sum(not one.keyword for one in call.args) <= 2 and (found := _product_of(source, rows)):
        product, table = found
        tf, imports = imported(source, "tensorflow", call)
        weights = source.code(table)
        tables = {"": weights}
        if isinstance(table, cst.Name | cst.Attribute):
            # Adam and others treat a lookup's sparse gradient differently. That of a reshape is dense.
            tables[", with a dense gradient"] = f"{tf}.reshape({weights}, {tf}.shape({weights}))"
        doubt = "one_hot() takes an id that is out of range, and gather() does not"
        for how, code in tables.items():
            splices = [*imports, *removed, replaced(source, product, f"{tf}.gather({code}, {source.code(ids.value)})")]
            yield Edit(f"tf.gather() for the one-hot product{how}", at(source, call), splices, seconds, doubt=doubt)


def _only_use(source: Source, call: cst.Call) -> tuple[cst.CSTNode, list[Splice]]:
    """The call itself, or else its variable in the next statement, with what removes the assignment."""
    assign, statement = source.parent(call), source.statement(call)
    if not (
        isinstance(assign, cst.Assign) and isinstance(statement, cst.SimpleStatementLine) and len(statement.body) == 1
    ):
        return call, []
    name, scope = source.code(assign.targets[0].target), source.enclosing(call, cst.FunctionDef) or source.module
    uses = [one for one in walk(scope) if isinstance(one, cst.Name) and one.value == name][1:]
    block = list(getattr(source.parent(statement), "body", ()))
    is_next = len(uses) == 1 and [source.statement(uses[0])] == block[block.index(statement) + 1 :][:1]
    return (uses[0], [without_statement(source, statement)]) if is_next and len(assign.targets) == 1 else (call, [])


def _product_of(source: Source, rows: cst.CSTNode) -> tuple[cst.CSTNode, cst.CSTNode] | None:
    """With its table."""
    parent = source.parent(rows)
    if isinstance(parent, cst.BinaryOperation) and isinstance(parent.operator, cst.MatrixMultiply):
        return (parent, parent.right) if parent.left is rows else None
    call = source.parent(parent) if isinstance(parent, cst.Arg) else None
    if isinstance(call, cst.Call) and last_name(call.func) == "matmul" and len(call.args) == 2:
        return (call, call.args[1].value) if call.args[0] is parent and not call.args[1].keyword else None
    return None

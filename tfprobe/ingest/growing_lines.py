"""Finds the sampled lines that grow an array by copying it. Most such calls are in C, so no stack shows them."""

import ast
from collections.abc import Iterator
from typing import Any

from tfprobe.ingest.containers import CONCATENATING
from tfprobe.ingest.source import Sources, statements
from tfprobe.store.arrow_files import distinct_rows
from tfprobe.store.run import Run

_JOINING = CONCATENATING | {"append", "r_", "c_"}


def growing_lines(run: Run, sources: Sources) -> Iterator[dict[str, Any]]:
    sampled = distinct_rows(run, "line_samples", "file", "line") | distinct_rows(run, "python_stacks", "file", "line")
    for file in sorted({file for file, _ in sampled if file}):
        for statement in (one for one in statements(sources.parsed(file)) if isinstance(one, ast.Assign)):
            whole = range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
            lines = [line for line in whole if (file, line) in sampled]
            if lines and (call := _joining_call(statement)):
                yield from ({"file": file, "line": line, "call": call} for line in lines)


def _joining_call(statement: ast.Assign) -> str | None:
    target = ast.unparse(statement.targets[0])
    for node in ast.walk(statement.value):
        match node:
            case ast.Call(func=function, args=given) | ast.Subscript(value=function, slice=ast.Tuple(elts=given)):
                name = ast.unparse(function).rpartition(".")[2]
                # A DataFrame's own append() has it as its receiver.
                parts = [*given, *(item for one in given for item in getattr(one, "elts", ()))]
                parts += [function.value] if isinstance(function, ast.Attribute) else []
                if name in _JOINING and target in map(ast.unparse, parts):
                    return name
    return None

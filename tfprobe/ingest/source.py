"""What the user's source files say, read once the program has ended."""

import ast
from functools import cache
from pathlib import Path

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@cache
def parsed(file: str) -> ast.Module:
    """Empty for a file that is gone, or that this Python cannot parse."""
    try:
        return ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ast.parse("")


@cache
def producer_at(file: str, function: str, line: int) -> str | None:
    """The function's name with its class, if it is a generator, a __getitem__ or a __next__."""
    for parent in ast.walk(parsed(file)):
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, FUNCTIONS) and node.name == function and node.lineno <= line <= (node.end_lineno or 0):
                name = f"{parent.name}.{function}" if isinstance(parent, ast.ClassDef) else function
                return name if function in ("__getitem__", "__next__") or _yields(node) else None
    return None


def _yields(node: ast.AST) -> bool:
    inner = (child for child in ast.iter_child_nodes(node) if not isinstance(child, FUNCTIONS))
    return isinstance(node, ast.Yield | ast.YieldFrom) or any(map(_yields, inner))

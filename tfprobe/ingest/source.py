"""What the user's source files said when they ran, from the copies in the spool."""

import ast
import warnings
from collections.abc import Mapping
from functools import cache

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Sources:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self.parsed, self.producer_at = cache(self._parsed), cache(self._producer_at)
        self._lines = cache(lambda file: texts.get(file, "").split("\n"))

    def line(self, file: str, number: int) -> str:
        return "".join(self._lines(file)[number - 1 : number])

    def _parsed(self, file: str) -> ast.Module:
        """Empty for a file that was not kept, or that this Python cannot parse."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self._texts.get(file, ""))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return ast.parse("")

    def _producer_at(self, file: str, function: str, line: int) -> str | None:
        """The function's name with its class, if it is a generator, a __getitem__ or a __next__."""
        for parent in ast.walk(self.parsed(file)):
            for node in ast.iter_child_nodes(parent):
                if not isinstance(node, FUNCTIONS) or node.name != function:
                    continue
                if node.lineno <= line <= (node.end_lineno or 0):
                    name = f"{parent.name}.{function}" if isinstance(parent, ast.ClassDef) else function
                    return name if function in ("__getitem__", "__next__") or _yields(node) else None
        return None


def _yields(node: ast.AST) -> bool:
    inner = (child for child in ast.iter_child_nodes(node) if not isinstance(child, FUNCTIONS))
    return isinstance(node, ast.Yield | ast.YieldFrom) or any(map(_yields, inner))

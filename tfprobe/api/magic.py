"""The %%tfprobe cell magic, which `%load_ext tfprobe` adds."""

import ast
import shlex
from typing import Any

from IPython.core import magic_arguments
from IPython.core.error import UsageError

from tfprobe.api.block import trace
from tfprobe.errors import TfprobeError


def load_ipython_extension(shell: Any) -> None:
    """For `%load_ext tfprobe`, which adds the cell magic."""
    parser = magic_arguments.MagicArgumentParser(prog="%%tfprobe")  # type: ignore[no-untyped-call]
    for names in (("-o", "--output"), ("--target",), ("--steps",), ("--max-disk",)):
        parser.add_argument(*names)

    def tfprobe(line: str, cell: str) -> Any:
        """Trace this cell and print its faults: %%tfprobe [-o RUN] [--target gpu] [--steps A:B] [--max-disk SIZE]"""
        try:
            block = trace(**vars(parser.parse_args(_words(line))))
            statements, expression = _compiled(shell, cell)
            with block:
                exec(statements, shell.user_global_ns, shell.user_ns)
                value = eval(expression, shell.user_global_ns, shell.user_ns)
            return None if cell.rstrip().endswith(";") else value
        except TfprobeError as error:
            raise UsageError(str(error)) from None

    shell.register_magic_function(tfprobe, "cell")


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line, comments=True)
    except ValueError as error:
        raise TfprobeError(f"the options of %%tfprobe cannot be read: {error}") from None


def _compiled(shell: Any, cell: str) -> tuple[Any, Any]:
    """The cell's code, and that of its last expression. run_cell() would hide an error from "run all"."""
    code = shell.transform_cell(cell)
    # Lines are numbered as the cell is shown: under the magic's own, and with the blank ones that IPython drops.
    source = "\n" * (1 + cell[: len(cell) - len(cell.lstrip())].count("\n")) + code
    name = shell.compile.cache(source, shell.execution_count)
    body = shell.transform_ast(ast.parse(source, name)).body
    last = body.pop().value if body and isinstance(body[-1], ast.Expr) else ast.parse("None", mode="eval").body
    return shell.compile(ast.Module(body, []), name, "exec"), shell.compile(ast.Expression(last), name, "eval")

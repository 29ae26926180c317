"""The `tfprobe` command, and the one place where an error becomes a message and an exit status."""

import sys

import typer

from tfprobe.cli.analyze import analyze
from tfprobe.cli.explain import explain
from tfprobe.cli.import_ import import_
from tfprobe.cli.schema import schema
from tfprobe.cli.sql import sql
from tfprobe.cli.trace import trace
from tfprobe.cli.workloads import workloads
from tfprobe.errors import TfprobeError

BAD_INPUT = 2

app = typer.Typer(
    help="Says what is wrong with a TensorFlow run, on which line, and what to change.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# Everything after the script is the script's.
app.command(context_settings={"allow_interspersed_args": False})(trace)
app.command("import")(import_)
for command in (analyze, explain, sql, schema, workloads):
    app.command()(command)


def main() -> None:
    try:
        app()
    except (TfprobeError, OSError) as error:
        from tfprobe.report.text import printable

        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        print(f"tfprobe: {printable(' '.join(cause.split()))}", file=sys.stderr)
        sys.exit(BAD_INPUT)

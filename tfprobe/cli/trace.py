import sys
from pathlib import Path
from typing import Annotated

import typer

from tfprobe.cli.options import OutputOption, TargetOption
from tfprobe.errors import TfprobeError
from tfprobe.store import latest
from tfprobe.store.run import Run


def trace(
    words: Annotated[
        list[str], typer.Argument(metavar="SCRIPT.py|COMMAND [ARGS...]", help="What to run. Options go before it.")
    ],
    output: OutputOption = None,
    python: Annotated[
        str | None, typer.Option(metavar="EXE", help="The Python that runs the script. Default: tfprobe's own.")
    ] = None,
    target: TargetOption = None,
) -> None:
    """Run a program unmodified and print what is wrong with it. Exits with the program's status."""
    from tfprobe.capture.command import other_active_environment, resolve_command
    from tfprobe.capture.supervisor import supervise
    from tfprobe.report.text import printable

    command = resolve_command(words, python)
    if command[0] == sys.executable and not python and (active := other_active_environment()):
        hint = f"running tfprobe's own Python; for the active environment, add --python {active}/bin/python"
        print(f"tfprobe: {printable(hint)}", file=sys.stderr)
    run = Run.create(output or latest.default_path(Path(words[0]).stem))
    manifest = supervise(run, command)
    try:
        _report(run, manifest | {"target": target})
    except (TfprobeError, OSError) as error:
        # The exit status stays the program's: whatever launched it depends on that.
        print(f"tfprobe: no report for {printable(f'{run.name}: {error}')}", file=sys.stderr)
    raise typer.Exit(manifest["exit_status"])


def _report(run: Run, manifest: dict[str, object]) -> None:
    from tfprobe.analysis.rules import analyze, load_rules
    from tfprobe.ingest.traced_run import finish_run
    from tfprobe.report.findings import write_text

    finish_run(run, manifest)
    latest.remember(run)
    write_text([run], analyze([run], load_rules()), sys.stderr)

import sys
from pathlib import Path
from typing import Annotated

import typer

from tfprobe.cli.options import OutputOption, RuleFoldersOption, TargetOption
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
    scalene: Annotated[
        bool, typer.Option("--scalene", help="Add Scalene's figures per line. Python code runs 2 to 3 times slower.")
    ] = False,
    rule_folders: RuleFoldersOption = None,
) -> None:
    """Run a program unmodified and print what is wrong with it. Exits with the program's status."""
    from tfprobe.analysis.config import load_config
    from tfprobe.analysis.rules import analyze, load_rules
    from tfprobe.capture.command import other_active_environment, resolve_command
    from tfprobe.capture.scalene import scalene_variables
    from tfprobe.capture.supervisor import supervise
    from tfprobe.ingest.traced_run import finish_run
    from tfprobe.report.findings import write_text
    from tfprobe.report.text import printable

    command, rules = resolve_command(words, python), load_rules(rule_folders or [])
    # Read first, so that a typo in it does not cost a whole run.
    config = load_config(Path.cwd(), rules)
    if scalene and not words[0].endswith(".py"):
        raise TfprobeError(f"--scalene applies to a .py script, and {words[0]} is not one")
    variables = scalene_variables(command[0]) if scalene else None
    if command[0] == sys.executable and not python and (active := other_active_environment()):
        hint = f"running tfprobe's own Python; for the active environment, add --python {active}/bin/python"
        print(f"tfprobe: {printable(hint)}", file=sys.stderr)
    run = Run.create(output or latest.default_path(Path(words[0]).stem))
    manifest = supervise(run, command, variables)
    try:
        finish_run(run, manifest | {"target": target, "scalene": scalene})
        latest.remember(run)
        write_text([run], analyze([run], rules, config=config, with_overviews=True), sys.stderr)
    except Exception as error:
        # The exit status stays the program's: whatever launched it depends on that.
        print(f"tfprobe: no report for {printable(f'{run.name}: {error}')}", file=sys.stderr)
    raise typer.Exit(manifest["exit_status"])

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tfprobe.cli.options import ReportFormat, ReportFormatOption, RuleFoldersOption, TargetOption, runs_at
from tfprobe.errors import TfprobeError

GATE_FAILED = 1
# What `git bisect run` reads as "skip this commit".
COULD_NOT_JUDGE = 125


class Severity(StrEnum):
    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"


def analyze(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[RUN...]", help="Default: the latest run.")] = None,
    output_format: ReportFormatOption = ReportFormat.TEXT,
    target: TargetOption = None,
    fail_on: Annotated[Severity | None, typer.Option(help="Exit 1 on a finding at least this severe.")] = None,
    require: Annotated[
        list[str] | None, typer.Option(metavar="RULE", help="Exit 125 if this rule was skipped. May be repeated.")
    ] = None,
    rule_folders: RuleFoldersOption = None,
) -> None:
    """Run the rules and print their findings, most important first."""
    from tfprobe.analysis import rules
    from tfprobe.analysis.config import load_config
    from tfprobe.analysis.library import load_rules
    from tfprobe.report import findings

    loaded, required = load_rules(rule_folders or []), set(require or [])
    if unknown := required - loaded.keys():
        raise TfprobeError(f"no rule is called {min(unknown)}; there are {', '.join(loaded)}")
    runs = runs_at(paths or [])
    config = load_config(Path.cwd(), loaded)
    verdicts = rules.analyze(runs, loaded, target, config, with_overviews=output_format == ReportFormat.TEXT)
    if output_format == ReportFormat.JSON:
        findings.write_json(verdicts, sys.stdout)
    else:
        findings.write_text(runs, verdicts, sys.stdout)
    if fail_on and verdicts.reach(fail_on):
        raise typer.Exit(GATE_FAILED)
    if any(skipped.rule in required for skipped in verdicts.skipped):
        raise typer.Exit(COULD_NOT_JUDGE)

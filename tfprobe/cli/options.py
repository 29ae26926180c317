"""Arguments that several commands share."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tfprobe.store.run import Run


class Target(StrEnum):
    GPU = "gpu"


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


RunArgument = Annotated[Path | None, typer.Argument(metavar="[RUN]", help="Default: the latest run.")]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="RUN", help="A new folder for the run. Default: one in ./tfprobe-runs."),
]
TargetOption = Annotated[
    Target | None,
    typer.Option(help="Where the program is meant to run. Makes predicted GPU findings warnings, not notes."),
]
MaxDiskOption = Annotated[
    str | None,
    typer.Option(metavar="SIZE", help="The most that the run may take on disk, such as 200MB. Default: 4GB."),
]
ReportFormatOption = Annotated[ReportFormat, typer.Option("--format", help="How to print the result.")]
RuleFoldersOption = Annotated[
    list[Path] | None, typer.Option("--rules", metavar="DIR", help="Also load the *.sql rules in this folder.")
]


def run_at(path: Path | None) -> "Run":
    return runs_at([path] if path else [])[0]


def runs_at(paths: Sequence[Path]) -> "list[Run]":
    from tfprobe.ingest.opening import open_run
    from tfprobe.store.latest import latest

    return list(dict.fromkeys(map(open_run, paths or [latest()])))

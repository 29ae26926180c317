"""Verdicts for the terminal and as JSON."""

import dataclasses
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.text import Text

from tfprobe.analysis.overview import Overview
from tfprobe.analysis.verdicts import Finding, Location, Verdicts
from tfprobe.messages import printable
from tfprobe.report.overview import cost_sentence, kill_sentence, scalene_notes, step_time_notes, write_exhaustion
from tfprobe.report.summary import summary
from tfprobe.report.text import plain_console, write_notes
from tfprobe.report.values import to_json
from tfprobe.store.run import Run

_NOTEBOOK_CELL = re.compile(r"ipykernel_\d+[/\\]\d+\.py$|^<ipython-input")
_STYLES = {"note": "bold cyan", "warning": "bold yellow", "error": "bold red"}


def write_json(verdicts: Verdicts, stream: TextIO) -> None:
    lists = {name: list(map(dataclasses.asdict, getattr(verdicts, name))) for name in ("findings", "passed", "skipped")}
    stream.write(to_json(lists, indent=2) + "\n")


def write_text(runs: Sequence[Run], verdicts: Verdicts, stream: TextIO) -> None:
    console = plain_console(stream)
    for run in runs:
        manifests, overviews = [part.manifest() for part in run.parts], verdicts.overviews[run.name]
        source_lines = {place: text for manifest in manifests for place, text in manifest.source_lines.items()}
        findings = [finding for finding in verdicts.findings if finding.run == run.name]
        overview = _most_telling(overviews, findings)
        console.print()
        console.print(Text(f"tfprobe  {printable(run.name)}", "bold"), soft_wrap=True)
        for line in summary(manifests):
            console.print(printable(line), style="dim", soft_wrap=True)
        ran_out = [overview for overview in overviews if overview.exhaustions or overview.memory_kills]
        for failed in ran_out:
            _write_lack_of_memory(console, failed, source_lines)
        for finding in findings:
            _write_finding(console, finding, source_lines, overview)

        passed = [entry.rule for entry in verdicts.passed if entry.run == run.name]
        skipped: dict[str, list[str]] = {}
        for entry in verdicts.skipped:
            if entry.run == run.name:
                skipped.setdefault(entry.reason, []).append(entry.rule)
        console.print()
        if not findings and not ran_out:
            console.print(_all_clear(len(passed), sum(map(len, skipped.values()))), style="bold")
        gaps = (f"{gap.signal}: {gap.reason}" for manifest in manifests for gap in manifest.dropped)
        write_notes(
            console,
            step_time_notes(overview)
            + [("cost", cost_sentence(overviews, manifests[0].source))]
            + [("passed", ", ".join(passed))] * bool(passed)
            + [("skipped", f"{', '.join(rules)}: {reason}") for reason, rules in skipped.items()]
            + [("missing", gap) for gap in dict.fromkeys(gaps)],
        )


def _most_telling(overviews: list[Overview], findings: list[Finding]) -> Overview:
    """Of a job's workers, the one with the first finding, or else the first that ran steps."""
    blamed = [finding.evidence.get("rank") for finding in findings[:1]]
    return max(overviews, key=lambda one: (any(row["rank"] in blamed for row in one.steps), bool(one.steps)))


def _write_lack_of_memory(console: Console, overview: Overview, source_lines: dict[str, str]) -> None:
    for kill in overview.memory_kills:
        console.print(f"\n{kill_sentence(kill)}", style=_STYLES["error"])
    for failure in overview.exhaustions:
        console.print(f"\nThe run ended in ResourceExhaustedError on {failure['device']}", style=_STYLES["error"])
        _write_place(console, failure["file"] and Location(failure["file"], failure["line"]), source_lines)
        write_exhaustion(console, overview)


def _all_clear(passed: int, skipped: int) -> str:
    if not passed:
        return "No rule had the data to judge this run."
    return (
        f"No faults found, but only {passed} of {passed + skipped} rules could judge."
        if skipped > passed
        else "No faults found."
    )


def _write_finding(console: Console, finding: Finding, source_lines: dict[str, str], overview: Overview) -> None:
    whole = "each step" if overview.steps else "the time"
    share = f" ({finding.step_share:.0%} of {whole})" if finding.step_share is not None else ""
    heading = Text.assemble(
        (finding.severity, _STYLES[finding.severity]),
        f"  {printable(finding.rule)}  ",
        (printable(finding.title), "bold"),
        share + " (predicted)" * (finding.basis == "predicted"),
        printable(f" on rank {finding.evidence['rank']}") if "rank" in finding.evidence else "",
    )
    console.print()
    for line in heading.wrap(console, console.width):
        line.rstrip()
        console.print(line)
    _write_place(console, finding.location, source_lines)
    why = [("why", str(finding.evidence["why"]))] if "why" in finding.evidence else []
    fix = f"This follows from {finding.caused_by} above, so fix that first." if finding.caused_by else finding.fix
    write_notes(console, [*why, *scalene_notes(overview, finding.location), ("fix", fix), ("id", finding.id)], indent=2)
    if query := finding.evidence.get("query"):
        command = f"tfprobe sql {shlex.quote(finding.run)} {_quoted(str(query))}"
        console.print(Text.assemble(("  see  ", "dim"), printable(command)), soft_wrap=True)


def _write_place(console: Console, place: Location | None, source_lines: dict[str, str]) -> None:
    if place:
        source = source_lines.get(f"{place.file}:{place.line}", "")
        console.print(
            Text.assemble("  ", (printable(_short(place)), "cyan"), f"   {printable(source)}"), soft_wrap=True
        )


def _quoted(query: str) -> str:
    """Double quotes keep SQL's own quotes readable, but only where the shell would expand nothing inside them."""
    return shlex.quote(query) if set(query) & set('"$`!\\') else f'"{query}"'


def _short(place: Location) -> str:
    if _NOTEBOOK_CELL.search(place.file):
        return f"cell line {place.line}"
    file, here = Path(place.file), Path.cwd()
    return f"{file.relative_to(here) if file.is_relative_to(here) else file}:{place.line}"

"""Verdicts for the terminal and as JSON."""

import dataclasses
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from rich.console import Console
from rich.text import Text

from tfprobe.analysis.verdicts import Finding, Location, Verdicts
from tfprobe.report.text import plain_console, printable
from tfprobe.report.values import to_json
from tfprobe.store.run import Run

_STYLES = {"note": "bold cyan", "warning": "bold yellow", "error": "bold red"}
_PACKAGES = {"tensorflow": "TensorFlow", "keras": "Keras", "tf_keras": "tf_keras"}


def write_json(verdicts: Verdicts, stream: TextIO) -> None:
    stream.write(to_json(dataclasses.asdict(verdicts), indent=2) + "\n")


def write_text(runs: Sequence[Run], verdicts: Verdicts, stream: TextIO) -> None:
    console = plain_console(stream)
    for run in runs:
        manifest = run.manifest()
        console.print()
        console.print(Text(f"tfprobe  {printable(run.name)}", "bold"), soft_wrap=True)
        for line in _summary(manifest):
            console.print(printable(line), style="dim", soft_wrap=True)
        findings = [finding for finding in verdicts.findings if finding.run == run.name]
        for finding in findings:
            _write_finding(console, finding, manifest.get("source_lines", {}))

        passed = [entry.rule for entry in verdicts.passed if entry.run == run.name]
        console.print()
        if not findings:
            console.print("No faults found." if passed else "No rule had the data to judge this run.", style="bold")
        _write_notes(
            console,
            [("passed", ", ".join(passed))] * bool(passed)
            + [("skipped", f"{entry.rule}: {entry.reason}") for entry in verdicts.skipped if entry.run == run.name]
            + [("missing", f"{entry['signal']}: {entry['reason']}") for entry in manifest.get("dropped", [])],
            indent=0,
        )


def _summary(manifest: dict[str, Any]) -> Iterator[str]:
    if "command" not in manifest:
        return
    settings = manifest["settings"]
    if python := settings.get("python"):
        packages = settings.get("package", {})
        versions = [f"{label} {packages[name]}" for name, label in _PACKAGES.items() if name in packages]
        yield f"Python {python['version']} ({python['executable']}), {', '.join(versions) or 'no TensorFlow'}"
    seconds, cores = (manifest["end_ns"] - manifest["start_ns"]) / 1e9, manifest["machine"]["usable_cores"]
    yield f"{seconds:.1f} s on {cores:g} usable core{'s' * (cores != 1)}, exit status {manifest['exit_status']}"


def _write_finding(console: Console, finding: Finding, source_lines: dict[str, str]) -> None:
    share = f" ({finding.step_share:.0%} of each step)" if finding.step_share is not None else ""
    heading = Text.assemble(
        (finding.severity, _STYLES[finding.severity]),
        f"  {printable(finding.rule)}  ",
        (printable(finding.title), "bold"),
        share + " (predicted)" * (finding.basis == "predicted"),
    )
    console.print()
    for line in heading.wrap(console, console.width):
        line.rstrip()
        console.print(line)
    if place := finding.location:
        source = source_lines.get(f"{place.file}:{place.line}", "")
        console.print(Text.assemble("  ", (printable(_short(place)), "cyan"), f"   {printable(source)}"), soft_wrap=True)
    why = [("why", str(finding.evidence["why"]))] if "why" in finding.evidence else []
    _write_notes(console, [*why, ("fix", finding.fix)], indent=2)
    if query := finding.evidence.get("query"):
        command = f"tfprobe sql {shlex.quote(finding.run)} {_quoted(str(query))}"
        console.print(Text.assemble(("  see  ", "dim"), printable(command)), soft_wrap=True)


def _write_notes(console: Console, notes: list[tuple[str, str]], indent: int) -> None:
    margin = indent + max((len(label) for label, _ in notes), default=0) + 2
    for label, note in notes:
        for index, line in enumerate(textwrap.wrap(printable(note), max(console.width - margin, 20))):
            lead = (" " * indent + label * (index == 0)).ljust(margin)
            console.print(Text.assemble((lead, "dim"), line), soft_wrap=True)


def _quoted(query: str) -> str:
    """Double quotes keep SQL's own quotes readable, but only where the shell would expand nothing inside them."""
    return shlex.quote(query) if set(query) & set('"$`!\\') else f'"{query}"'


def _short(place: Location) -> str:
    file, here = Path(place.file), Path.cwd()
    return f"{file.relative_to(here) if file.is_relative_to(here) else file}:{place.line}"

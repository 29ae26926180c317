"""What differs between two runs, in words. Those that can account for a change in step time are its causes."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tfprobe.analysis.diff import Diff, Side
from tfprobe.analysis.verdicts import Location
from tfprobe.report.overview import milliseconds

MAX_NAMES = 4
_PARTS = {
    "input": "Waiting for input",
    "python": "Python between TensorFlow's calls",
    "runtime": "TensorFlow's runtime, between ops",
    "collective": "Collective ops, with the wait for other workers",
    "copy": "Copying between devices",
}
_SETTING_KINDS = {"python": "package", "library": "build"}
# Settings that decide how the same ops are run.
_SPEED_KINDS = ("threads", "variable", "eager", "device")


@dataclass(frozen=True)
class Change:
    kind: str
    title: str
    # What it adds to a step, where that is known.
    step_change_ms: float | None = None
    location: Location | None = None
    # The run whose source has that line: base or new.
    location_in: str | None = None


def known_changes(diff: Diff) -> list[Change]:
    """Each is something that a user can undo."""
    return [*_rnns(diff), *_moved(diff), *_findings(diff), *settings_changes(diff), *_circumstances(diff)]


def time_changes(diff: Diff) -> list[Change]:
    """Where the time went. Together they make up the step."""
    changes = [
        Change("step", f"{_PARTS[row['part']]}: {_from_to(row)}", row["new_ms"] - row["base_ms"], *_site(row))
        for row in diff.rows["parts"]
        if row["part"] in _PARTS
    ]
    for row in diff.rows["layers"]:
        shifts = [(op["op_type"], op["new_ms"] - op["base_ms"]) for op in row["ops"]]
        ops = ", ".join(f"{name} {signed(ms)}" for name, ms in shifts if abs(ms) >= abs(shifts[0][1]) / 20)
        title = f"{layer_name(row)}: {_from_to(row)}" + f" ({ops})" * (not row["bare_type"])
        changes.append(Change("op" if row["bare_type"] else "layer", title, row["new_ms"] - row["base_ms"]))
    return sorted(changes, key=lambda change: -abs(change.step_change_ms or 0))


def layer_name(row: dict[str, Any]) -> str:
    base, new = row["base_layer"], row["new_layer"]
    if base and new:
        return str(new if base == new else f"{new} (was {base})")
    return f"{new} (new)" if new else f"{base} (gone)" if base else str(row["bare_type"] or "other kernels")


def signed(ms: float) -> str:
    return "+-"[ms < 0] + milliseconds(abs(ms))


def _from_to(row: dict[str, Any]) -> str:
    return f"{milliseconds(row['base_ms'])} → {milliseconds(row['new_ms'])}"


def _site(row: dict[str, Any], side: str = "side") -> tuple[Location | None, str | None]:
    return (Location(row["file"], row["line"]), row[side]) if row["file"] and row["line"] else (None, None)


def _rnns(diff: Diff) -> Iterator[Change]:
    for row in diff.rows["rnns"]:
        is_worse = row["generic_side"] == "new"
        generic = "the generic loop" + (f" ({', '.join(row['blockers'])})" if row["blockers"] else "")
        before, after = ("cuDNN", generic) if is_worse else (generic, "cuDNN")
        title = f'RNN "{row["name"]}" changed path: {before} → {after}' + ", where there is a GPU" * (
            not row["is_measured"]
        )
        ms = row["generic_ms"] * (1 if is_worse else -1) if row["generic_ms"] else row["change_ms"]
        yield Change("rnn", title, ms and _within(diff, ms), *_site(row, "generic_side"))


def _moved(diff: Diff) -> Iterator[Change]:
    for row in diff.rows["moved"]:
        names = list(dict.fromkeys(row["names"]))
        listed = ", ".join(names[:MAX_NAMES]) + f" and {len(names) - MAX_NAMES} more" * (len(names) > MAX_NAMES)
        title = f"Moved from the {row['base_device']} to the {row['new_device']}: {listed}"
        yield Change("device", title, (row["new_ms"] or 0) - (row["base_ms"] or 0))


def _findings(diff: Diff) -> Iterator[Change]:
    for name, side, word, sign in (("new", diff.new, "New", 1), ("base", diff.base, "Gone", -1)):
        for finding in side.own_findings:
            step_ms, share = diff.verdict[f"{name}_ms"], None if finding.caused_by else finding.step_share
            ms = _within(diff, sign * share * step_ms) if share and step_ms else None
            title = f"{word}: {finding.severity} {finding.rule}. {finding.title}"
            yield Change("finding", title, ms, finding.location, name if finding.location else None)


def _within(diff: Diff, ms: float) -> float:
    """A fault's share is of one run alone. What replaced it takes time too."""
    whole = (diff.verdict["new_ms"] or 0) - (diff.verdict["base_ms"] or 0)
    return float(whole if ms * whole > 0 and abs(ms) > abs(whole) else ms)


def settings_changes(diff: Diff, causes_only: bool = False) -> Iterator[Change]:
    for row in (row for row in diff.rows["settings"] if row["is_cause"] or not causes_only):
        name = f"Python {row['name']}" if row["kind"] == "python" else row["name"]
        absent = "default" if row["kind"] in _SPEED_KINDS else "none"
        title = f"{name}: {row['base'] or absent} → {row['new'] or absent}"
        yield Change(_SETTING_KINDS.get(row["kind"]) or row["kind"], title, None, *_site(row))


def _circumstances(diff: Diff) -> Iterator[Change]:
    base, new = _facts(diff.base), _facts(diff.new)
    for kind, name in filter(new.__contains__, base):
        if base[kind, name] != new[kind, name]:
            yield Change(kind, f"{name}: {base[kind, name]} → {new[kind, name]}")


def _facts(side: Side) -> dict[tuple[str, str], object]:
    manifest, machine = side.manifest, side.manifest.machine
    if not machine:
        return {}
    words = manifest.command[manifest.command[:1] == [manifest.settings.get("python", {}).get("executable")] :]
    facts = {
        ("arguments", "command"): shlex.join(words),
        ("arguments", "workers"): side.workers,
        ("hardware", "CPU"): machine.cpu,
        ("hardware", "physical cores"): machine.physical_cores,
        ("hardware", "memory"): f"{machine.memory_bytes / 1e9:.0f} GB",
        ("hardware", "system"): machine.platform,
        ("hardware", "host"): machine.host,
        ("ending", "exit status"): manifest.exit_status,
    }
    return {key: value for key, value in facts.items() if value is not None}

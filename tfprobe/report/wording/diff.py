"""A diff in words: the verdict, its causes in order, and what else differs."""

from dataclasses import dataclass
from typing import Any

from tfprobe.analysis.diff import Diff
from tfprobe.report.wording.diff_changes import Change, causes_of, other_changes, per_step_ms
from tfprobe.report.wording.units import Notes, counted, duration, milliseconds

_OBSTACLES = {
    "other_work": "The runs have no loop in common: one runs {base_kind} and the other {new_kind}.",
    "other_program": "The runs have too little in common to be one program.",
    "too_few_steps": "There are too few steps to tell so small a difference from chance. Record 20 or more of each.",
    "too_noisy": "The steps vary too much to tell. Run for longer, or on a quieter machine.",
    "drifted": "The machine's own speed changed too much to tell. Trace both again, one right after the other.",
    "scalene": "Scalene slowed one run and not the other. Trace both without --scalene.",
}
MIN_DRIFT = 0.08
_OTHER_PROGRAMS = "Other programs used {base:.1f} cores beside the base run and {new:.1f} beside the new one."
_USAGE = {
    "peak_mb": ("memory", "peak on {device} {base:,.0f} → {new:,.0f} MB"),
    "mb_per_minute": ("memory", "growth on {device} {base:+z,.0f} → {new:+z,.0f} MB a minute"),
    "busy_cores": ("cores", "{base:.1f} → {new:.1f} busy"),
    "waiting_cores": ("cores", "{base:.1f} → {new:.1f} threads waiting for one"),
}


@dataclass(frozen=True)
class Comparison:
    base: str
    new: str
    verdict: str
    step_time_ratio: float | None
    interval: tuple[float, float] | None
    base_step_ms: float | None
    new_step_ms: float | None
    base_seconds: float | None
    new_seconds: float | None
    summary: str
    caveats: list[str]
    causes: list[Change]
    changes: list[Change]
    usage: Notes
    results: dict[str, Any] | None


def comparison_of(diff: Diff) -> Comparison:
    row = diff.verdict
    usage: dict[str, list[str]] = {}
    steps = row["base_steps"]
    if steps and row["new_steps"] and not row["is_profiled"]:
        usage["step"] = [
            f"{milliseconds(row['base_loop_ms'])} → {milliseconds(row['new_loop_ms'])} in the main loop itself"
        ]
    for figure in diff.rows["usage"]:
        if figure["figure"] in _USAGE:
            label, wording = _USAGE[figure["figure"]]
            usage.setdefault(label, []).append(wording.format(**figure))
    results = next(iter(diff.rows["results"]), None)
    usage["results"] = [_results(results)]
    return Comparison(
        base=diff.base.name,
        new=diff.new.name,
        verdict=row["verdict"],
        step_time_ratio=None if row["obstacle"] == "no_steps" else row["ratio"],
        interval=(row["low"], row["high"]) if row["low"] and row["obstacle"] != "no_steps" else None,
        base_step_ms=per_step_ms(row["base_seconds"], steps),
        new_step_ms=per_step_ms(row["new_seconds"], steps),
        base_seconds=row["base_seconds"],
        new_seconds=row["new_seconds"],
        summary=_summary(diff),
        caveats=_caveats(diff),
        causes=causes_of(diff),
        changes=other_changes(diff),
        usage=[(label, ", ".join(parts)) for label, parts in usage.items()],
        results=results,
    )


def _results(row: dict[str, Any] | None) -> str:
    if not row:
        return "not compared, since the runs share no metric of an epoch of fit"
    if not row["has_moved"]:
        return f"the same, in {counted(row['metrics'], 'metric')} over {counted(row['epochs'], 'epoch')}"
    base, new = ("NaN" if row[side] is None else f"{row[side]:.5g}" for side in ("base", "new"))
    return f"moved: {row['metric']} {base} → {new} in epoch {row['epoch']}. With no fixed seed, any two runs differ"


def _summary(diff: Diff) -> str:
    row = diff.verdict
    if row["obstacle"] == "no_steps":
        lacking = [side.name for side, key in ((diff.base, "base_steps"), (diff.new, "new_steps")) if not row[key]]
        return f"No step time to compare in {' or '.join(dict.fromkeys(lacking)) or 'these runs'}"
    work = f" for {counted(row['base_steps'], 'step')}" if row["base_steps"] else ""
    is_faster = row["verdict"] == "faster"
    ratio, *bounds = (1 / one if is_faster else one for one in (row["ratio"], row["low"], row["high"]) if one)
    interval = f" (interval {_times(min(bounds))} to {_times(max(bounds))})" if bounds else ""
    change = row["verdict"] if row["verdict"] in ("faster", "slower") else "as long"
    times = f"{duration(row['base_seconds'])} → {duration(row['new_seconds'])}"
    part = "" if row["is_profiled"] else ", after imports"
    return f"{times}{work}, {_times(ratio)} {change}{interval}{part}"


def _times(ratio: float) -> str:
    return f"{ratio:,.{(ratio < 2) + (ratio < 10)}f}x"


def _caveats(diff: Diff) -> list[str]:
    row, caveats = diff.verdict, []
    if row["obstacle"] == "no_steps":
        return ["A run needs a loop that goes round a few times, or a profile of a whole step."]
    if row["obstacle"]:
        caveats.append(_OBSTACLES[row["obstacle"]].format(**row))
    if not row["low"]:
        caveats.append(
            f"Too few steps for an interval: {row['base_steps']:,} and {row['new_steps']:,}, where it needs 10."
        )
    if row["base_batch"] and row["new_batch"] and row["base_batch"] != row["new_batch"]:
        caveats.append("The batch size differs, so the runs are compared example for example.")
    elif row["base_steps"] != row["new_steps"]:
        caveats.append(f"The new run took {counted(row['new_steps'], 'step')}, and is scaled to the base run's.")
    if row["is_profiled"]:
        caveats.append("A run has no untraced steps, so both times are of steps under the profiler.")
    if abs(row["machine_ratio"] - 1) >= MIN_DRIFT:
        took = f"The machine took {row['machine_ratio']:.2f}x as long for fixed work in the new run."
        caveats.append(f"{took} The interval allows for that.")
    if others := row["other_programs_cores"]:
        caveats.append(_OTHER_PROGRAMS.format(**others))
    return caveats

"""Plain facts about a process that many tables need."""

from typing import Any, NamedTuple

import numpy as np

from tfprobe.model.base.columns import Floats, Ints, grouped, per_group
from tfprobe.model.base.inputs import Part, Track, once
from tfprobe.model.base.intervals import Intervals
from tfprobe.model.base.rows import Site
from tfprobe.model.base.sums import group_by
from tfprobe.store.schema import BRIEF_CHILDREN_TID


@once
def settings_of(track: Track) -> list[Any]:
    """The last row of each setting."""
    rows = sorted(track.rows("settings"), key=lambda row: row.time_ns)
    return list({(row.kind, row.name): row for row in rows}.values())


def setting(track: Track, name: str) -> Any:
    """Its last row, or None."""
    return next((row for row in settings_of(track) if row.name == name), None)


def value_of(track: Track, name: str) -> str | None:
    return row.value if (row := setting(track, name)) else None


@once
def disturbances(track: Track) -> Intervals:
    """When tfprobe slowed the process, or held memory in it."""
    return Intervals.of((row.start_ns, row.end_ns) for row in track.rows("overheads"))


def loop_around(track: Track, site: Site) -> int | None:
    """The line of the innermost for or while of the source that holds it."""
    loops = _source_loops(track.part).get(site.file, ())
    return max((loop.line for loop in loops if loop.line <= (site.line or 0) <= loop.last_line), default=None)


@once
def _source_loops(part: Part) -> dict[str | None, list[Any]]:
    return group_by((row for row in part.rows("source_loops") if row.line and row.last_line), lambda row: row.file)


class Loads(NamedTuple):
    """All of a process's threads together, in each sampling interval in which one ran."""

    start_ns: Ints
    end_ns: Ints
    busy_cores: Floats
    waiting_cores: Floats


@once
def loads(track: Track) -> Loads:
    samples = track.columns("thread_samples").sorted_by("start_ns")
    samples = samples.take(samples.ints("tid", -1) != BRIEF_CHILDREN_TID)
    codes, firsts = grouped(samples.ints("start_ns"))
    start_ns, end_ns = samples.ints("start_ns")[firsts], samples.ints("end_ns")[firsts]
    used = (per_group(np.add, codes, samples.ints(name)) for name in ("cpu_ns", "wait_ns"))
    return Loads(start_ns, end_ns, *(spent_ns / np.maximum(end_ns - start_ns, 1) for spent_ns in used))

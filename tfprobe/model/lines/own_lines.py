"""The time at each of the user's lines, outside the steps."""

from pathlib import PurePath

import numpy as np

from tfprobe.model.base.columns import Floats
from tfprobe.model.base.facts import loop_around
from tfprobe.model.base.inputs import Track, once
from tfprobe.model.base.intervals import Intervals
from tfprobe.model.base.rows import Row, Site, table
from tfprobe.model.base.sums import group_by, largest, totals
from tfprobe.model.cores.ticks import ticks_of
from tfprobe.model.lines.functions import callers_by_path, sampled_functions
from tfprobe.model.time.loops import call_sites
from tfprobe.model.time.phases import Phase, phases
from tfprobe.store.schema import BRIEF_CHILDREN_TID

# A line waits for workers if its thread can have run for less than this share of its time, and they ran for more.
WORKING_SHARE = 0.5


class OwnLine(Row):
    """The time at each of the user's lines that is no step, tracing, input or import.

    Only the main process and those that call TensorFlow have rows.
    """

    site: Site  # The user's file
    function: str | None  # The function at that line
    phase: str  # As in phases
    activity: str | None  # What was sampled there, as in line_samples
    callback: str | None  # The Keras callback that it ran under, by class and method
    seconds: float  # Its time
    saves: int | None  # How often it began to save or load a checkpoint
    callee: str | None  # The library's function that it was mostly in
    call_path: list[str] | None  # The calls that mostly led to it, outermost first
    loop_id: int | None  # The row of loop_time that most of its time in loops belongs to
    loop_line: int | None  # The line of the innermost for or while around it
    is_between_steps: bool  # Whether most of its time belongs to loops of steps
    is_repeated: bool  # Whether it is between steps, or it or a caller is inside a for or while
    waits_for_workers: bool  # Whether its thread mostly slept, while the process's other threads or its children worked


@table(OwnLine)
def own_lines(track: Track) -> list[OwnLine]:
    if not (track.is_main or call_sites(track)):
        return []
    groups = group_by(filter(_is_own, phases(track)), lambda row: (row.site, row.phase, row.activity, row.callback))
    return sorted((_row(track, own) for own in groups.values()), key=lambda row: -row.seconds)


def _is_own(row: Phase) -> bool:
    is_python = row.span == "python" and row.phase not in ("input", "import")
    return bool(row.site) and (is_python or row.phase in ("callbacks", "checkpoints"))


def _row(track: Track, own: list[Phase]) -> OwnLine:
    first, seconds = own[0], sum(row.seconds for row in own)
    callee, path_id = largest(totals(((row.callee, row.path_id), row.seconds) for row in own), (None, None))
    in_loops = totals((row.loop_id, row.seconds) for row in own if row.loop_id is not None)
    saves = [row.entries for row in own if row.span == "checkpoints" and row.entries is not None]
    callers = [(one["function"], Site(one["file"], one["line"])) for one in callers_by_path(track).get(path_id, ())]
    is_between_steps = 2 * sum(in_loops.values()) > seconds
    is_in_source_loop = any(loop_around(track, site) for site in (first.site, *(site for _, site in callers)))
    return OwnLine(
        *(first.site, sampled_functions(track).get(first.site), first.phase, first.activity, first.callback, seconds),
        saves=sum(saves) if saves else None,
        callee=callee,
        call_path=[f"{name} at {PurePath(site.file or '').name}:{site.line}" for name, site in callers] or None,
        loop_id=max(in_loops, key=in_loops.__getitem__, default=None),
        loop_line=loop_around(track, first.site),
        is_between_steps=is_between_steps,
        is_repeated=is_between_steps or is_in_source_loop,
        waits_for_workers=_waits_for_workers(track, own, seconds),
    )


def _waits_for_workers(track: Track, own: list[Phase], seconds: float) -> bool:
    """A tick can hold other lines and steps too, so each figure is the most that can be this line's."""
    ticks, least_ns = ticks_of(track.part), WORKING_SHARE * seconds * 1e9
    is_met = Intervals.of((row.start_ns, row.end_ns) for row in own).meet(ticks.start_ns, ticks.end_ns)
    stepping_ns, threads_ns, children_ns = (spent_ns[is_met].sum() for spent_ns in _running(track))
    if own[0].phase == "idle":
        # No thread of its own process ran.
        return bool(children_ns >= least_ns)
    return bool(stepping_ns < least_ns <= threads_ns + children_ns)


@once
def _running(track: Track) -> tuple[Floats, Floats, Floats]:
    """In each tick, the time that the stepping thread, the process's others and its descendants were runnable."""
    ticks = ticks_of(track.part)
    pids, tids = ticks.threads.ints("pid"), ticks.threads.ints("tid")
    spans = track.columns("spans")
    is_stepping = np.isin(tids, np.unique(spans.ints("tid")) if spans else [track.pid or 0])
    family = {track.pid or 0}
    for process in sorted(track.part.rows("processes"), key=lambda row: row.start_ns):
        family |= {process.pid} if process.parent_pid in family else set()
    is_own = (pids == track.pid) & (tids != BRIEF_CHILDREN_TID)
    groups = (is_stepping, is_own & ~is_stepping, np.isin(pids, list(family)) & ~is_own)
    stepping, threads, children = (ticks.total("cpu_ns", own) + ticks.total("wait_ns", own) for own in groups)
    return stepping, threads, children

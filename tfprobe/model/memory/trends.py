"""How each series' floor rose."""

from collections.abc import Iterator

import numpy as np

from tfprobe.model.base.inputs import Track
from tfprobe.model.base.intervals import Intervals
from tfprobe.model.base.rows import NOWHERE, Row, Site, site_of, table
from tfprobe.model.base.sums import largest, totals
from tfprobe.model.memory.floors import WHOLE, Floor, Stretch, floors, host_stretch, stretches_of
from tfprobe.model.memory.limits import gpu_limit_mb, host_room_mb
from tfprobe.model.memory.series import Series, rows_between, series_in, series_of, totals_of
from tfprobe.model.time.loops import sections
from tfprobe.model.windows.window import windows_of

LATE_RISES = 4
# A rise below this part of another is none.
LEVEL_SHARE = 0.02
# A smooth rise has at least this part of it in the first half of its eighth.
SMOOTH_SHARE = 0.2
NOISE_MB = 1


class Trend(Row):
    """How each series of memory rose after warm-up. Reports and the page give these figures.

    Its stretch is cut into eighths, and each eighth's floor is its lowest level, less what op windows left behind.
    """

    trend_id: int  # The row, unique in its process
    window_id: str | None  # For a GPU's allocator in an imported trace
    device: str  # CPU, or such as GPU:0
    source: str  # As in memory; or total, the private memory of all processes, which is listed under the main one
    section: int  # The stretch: 0 for all the steps, a row of sections, or -1 for long work that follows the steps
    seconds: float  # The stretch's length
    steps: int  # The steps in it
    has_own_steps: bool  # Whether they are this process's
    is_patchwork: bool  # Whether it is many loops, one after another, none of which takes half of it
    rises_mb: list[float]  # From each eighth's floor to the next, latest first
    # What the floor rose by: in the last four rises where all were rises, and else in the whole stretch
    growth_mb: float
    growth_seconds: float  # The time in which it did
    from_ns: int  # The start of that time
    to_ns: int  # Its end, where the last eighth begins
    last_mb: float  # The level then
    mb_per_minute: float  # The growth's rate
    mb_per_step: float | None  # Likewise
    persistence: float | None  # The last two rises over the two before
    is_rising: bool  # Whether it grew, and ends at its highest. A sawtooth on its way up is below an earlier tooth
    has_levelled: bool  # Whether it rose smoothly, and in the last eighth not at all, as when a cache has filled
    reading_seconds: float  # The time in which tfprobe read graphs meanwhile. TensorFlow keeps some of what is read
    # The most that the process's address space, live heap or allocator grew meanwhile. A buffer that was allocated up
    # front becomes resident as it fills, with none of that
    new_mb: float | None = None
    new_processes: int | None = None  # For the total, how many more there were at the end
    room_mb: float | None = None  # What was left at the end, before the limit
    allocated_at: Site = NOWHERE  # The line that was running most while the heap grew


@table(Trend)
def memory_trends(track: Track) -> list[Trend]:
    found: list[Trend] = []
    for series, stretch in _judged(track):
        if trend := _trend(track, len(found), series, stretch):
            found.append(trend)
    for trend in found:
        beside = growth_beside(found, trend)
        trend.new_mb = max((beside[one] for one in ("reserved", "heap", "allocator") if one in beside), default=None)
        trend.allocated_at = _allocated_at(track, trend) if trend.is_rising and trend.source != "total" else NOWHERE
    return found


def growth_beside(trends: list[Trend], trend: Trend) -> dict[str, float]:
    """That of each of the process's sources on the device, in the same time."""
    rises = round(8 * trend.growth_seconds / trend.seconds)
    own = (one for one in trends if (one.device, one.section) == (trend.device, trend.section))
    return {} if trend.source == "total" else {one.source: sum(one.rises_mb[:rises]) for one in own}


def late_time(trend: Trend) -> tuple[int, int]:
    """The eighths that have a part in its last rises."""
    eighth_ns = round(trend.seconds * 1e9 / 8)
    return trend.to_ns - LATE_RISES * eighth_ns, trend.to_ns + eighth_ns


def _judged(track: Track) -> Iterator[tuple[Series, Stretch]]:
    own = stretches_of(track)
    if track.pid is None:
        for window in windows_of(track):
            stretches = [one for one in own if one.window_id == window.window_id]
            yield from ((series, one) for one in stretches for series in series_in(window))
        return
    stretches = own or [host_stretch(track.part)]
    if track.end_ns - track.start_ns > (LATE_RISES - 1) * min(one.eighth_ns for one in stretches):
        yield from ((series, one) for series in series_of(track) for one in stretches)
    if track.is_main and (total := totals_of(track.part)):
        yield Series("CPU", "total", total["time_ns"], total["private_mb"]), host_stretch(track.part)


def _trend(track: Track, trend_id: int, series: Series, stretch: Stretch) -> Trend | None:
    own = floors(track, series, stretch) if len(series.time_ns) > LATE_RISES else {}
    # Those that a rise starts from, latest first.
    eighths = [eighth for eighth in reversed(own) if eighth + 1 in own]
    if 7 not in own or len(eighths) < LATE_RISES:
        return None
    rises = [own[eighth + 1].floor_mb - own[eighth].floor_mb for eighth in eighths]
    late, steps = rises[:LATE_RISES], stretch.steps()
    count = LATE_RISES if min(late) >= LEVEL_SHARE * max(late) else len(rises)
    growth_mb, growth_steps, growth_ns = sum(rises[:count]), steps[eighths[:count]].sum(), count * stretch.eighth_ns
    to_ns, highest_mb = int(stretch.edges[7]), max(floor.floor_mb for eighth, floor in own.items() if eighth)
    longest_ns = max((one.to_ns - one.from_ns for one in sections(track)), default=0)
    return Trend(
        *(trend_id, stretch.window_id, series.device, series.source, stretch.section),
        seconds=8 * stretch.eighth_ns / 1e9,
        steps=int(steps.sum()),
        has_own_steps=stretch.has_own_steps,
        is_patchwork=stretch.section == WHOLE and stretch.has_own_steps and longest_ns < 4 * stretch.eighth_ns,
        rises_mb=rises,
        growth_mb=growth_mb,
        growth_seconds=growth_ns / 1e9,
        from_ns=to_ns - growth_ns,
        to_ns=to_ns,
        last_mb=own[7].seen_mb,
        mb_per_minute=60e9 * growth_mb / growth_ns,
        mb_per_step=growth_mb / growth_steps if growth_steps else None,
        persistence=sum(late[:2]) / sum(late[2:]) if sum(late[2:]) else None,
        is_rising=growth_mb > 0 and own[7].floor_mb >= highest_mb - NOISE_MB,
        has_levelled=_has_levelled([own[eighth] for eighth in eighths], late, own[7]),
        reading_seconds=_reading_seconds(track, to_ns - growth_ns, to_ns),
        new_processes=_new_processes(track, stretch) if series.source == "total" else None,
        room_mb=_room_mb(track, series.device, stretch, own[7].seen_mb),
    )


def _reading_seconds(track: Track, from_ns: int, to_ns: int) -> float:
    reading = Intervals.of((row.start_ns, row.end_ns) for row in track.rows("overheads") if row.kind == "graph")
    return float(reading.covered_ns(np.array([from_ns]), np.array([to_ns]))[0] / 1e9)


def _has_levelled(starts: list[Floor], late_rises: list[float], last: Floor) -> bool:
    smooth = [
        floor.late_floor_mb - floor.floor_mb > SMOOTH_SHARE * rise
        for floor, rise in zip(starts, late_rises, strict=False)
        if floor.late_floor_mb is not None
    ]
    is_level = last.late_floor_mb is not None and last.late_floor_mb - last.floor_mb < LEVEL_SHARE * late_rises[0]
    # A slow sawtooth can have its only dip in the later half, which then shows nothing of the floor's course.
    has_dipped = last.early_floor_mb is not None and last.early_floor_mb - last.floor_mb > SMOOTH_SHARE * late_rises[0]
    return is_level and not has_dipped and bool(smooth) and all(smooth)


def _new_processes(track: Track, stretch: Stretch) -> int:
    total = totals_of(track.part)
    counts = np.split(total["processes"], np.searchsorted(total["time_ns"], stretch.edges))[1:-1]
    return int(counts[-1].min() - next(one for one in counts if len(one)).min())


def _room_mb(track: Track, device: str, stretch: Stretch, last_mb: float) -> float | None:
    if device == "CPU":
        return host_room_mb(track.part, stretch.to_ns)
    return limit_mb - last_mb if (limit_mb := gpu_limit_mb(track, device, last_mb)) else None


def _allocated_at(track: Track, trend: Trend) -> Site:
    rows = rows_between(track, "heap_lines", *late_time(trend)) if trend.device == "CPU" else ()
    grown = totals((site_of(row), row.growth_bytes or 0) for row in rows)
    return largest({site: size for site, size in grown.items() if size > 0}, NOWHERE)

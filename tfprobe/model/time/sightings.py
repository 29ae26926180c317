"""What samples say of the spans that have no line of their own, and how much of a core the process was using."""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from tfprobe.model.base.facts import loads
from tfprobe.model.base.inputs import Track, once
from tfprobe.model.base.intervals import latest_at
from tfprobe.model.base.rows import Site, site_of
from tfprobe.model.base.sums import group_by, totals
from tfprobe.model.time.loops import call_sites
from tfprobe.model.time.spans import Span, spans_of
from tfprobe.model.time.stacks import Sampled, Stack, running_stacks, wall_stacks

# A sample stands for a span that ends within so many of its intervals. The agent takes none in an op window, which
# can last seconds.
NEAR_INTERVALS, FARTHEST_NS = 10, 3e9
# Its steps spread any number of draws evenly over a chunk's stacks.
GOLDEN_RATIO = 0.6180339887
_DOING = (
    "is_stepping",
    "span",
    "producer",
    "activity",
    "file",
    "line",
    "function",
    "is_in_model",
    "callback",
    "callee",
    "path_id",
    "is_reading",
)


class Sighting(NamedTuple):
    span: Span
    # The span's, unless a sample knows better.
    kind: str
    site: Site
    activity: str | None
    # A row of line_samples, or None.
    sample: Any
    # Whether a waiting thread would have been seen too.
    saw_waits: bool
    runnable_cores: float | None


@once
def sightings(track: Track) -> list[Sighting]:
    """Each span with the agent's nearest sample of that kind of span, or else one of py-spy's stacks from that time."""
    if not (spans := spans_of(track)):
        return []
    seen = zip(
        spans, _nearest_samples(track, spans), _drawn_stacks(track, spans), _runnable_cores(track, spans), strict=True
    )
    set_ups, by_wall_clock = _set_ups(track), bool(wall_stacks(track))
    found = []
    for span, sample, stack, cores in seen:
        kind, site = span.kind, stack.site if stack else span.site
        activity = _activity_of(stack) if stack else "python" if span.is_timed and kind == "python" else None
        if sample:
            activity = sample.activity or activity
            # Where it saw no line of the user's, as in a pool's idle worker, a stack from another moment has no say.
            site = site_of(sample) if sample.file and kind != "checkpoints" else span.site
            kind = set_ups.get(site, kind) if activity == "setup" and not span.is_timed else kind
        elif stack:
            kind = stack.span
        found.append(Sighting(span, kind, site, activity, sample, bool(sample or (stack and by_wall_clock)), cores))
    return found


def _activity_of(stack: Stack) -> str:
    return "eager" if stack.is_in_framework else "input" if stack.producer else "python"


def _set_ups(track: Track) -> dict[Site, str]:
    """An older run's samples call both importing and saving set-up."""
    stacks = (one.stack for one in (*running_stacks(track), *wall_stacks(track)))
    by_site = group_by((one for one in stacks if one.span in ("import", "checkpoints")), lambda one: one.site)
    return {site: Counter(one.span for one in own).most_common(1)[0][0] for site, own in by_site.items() if site}


def _span_kind(sample: Any) -> str | None:
    """That of the spans which it can speak for. The line that makes the input says more than the one that waits."""
    if not sample.is_stepping:
        return "input"
    kind: str = sample.span or ("step" if sample.activity == "graph" else "python")
    return kind if kind in ("python", "callbacks", "checkpoints") or (kind == "input" and sample.producer) else None


def _nearest_samples(track: Track, spans: list[Span]) -> list[Any]:
    found: list[Any] = [None] * len(spans)
    samples = track.columns("line_samples").sorted_by("time_ns")
    codes, doings = samples.distinct(*_DOING)
    wanting = group_by(range(len(spans)), lambda place: spans[place].kind)
    for kind, own_codes in group_by(range(len(doings)), lambda code: _span_kind(doings[code])).items():
        if kind is None or kind not in wanting:
            continue
        own = np.flatnonzero(np.isin(codes, own_codes))
        times, intervals_ms = samples.ints("time_ns")[own], samples.ints("interval_ms")[own]
        # Timed stretches end at a sample.
        ends = np.array([spans[place].end_ns for place in wanting[kind]])
        nearest = np.searchsorted(times[1:] - np.diff(times) // 2, ends, "right")
        ahead_ns = ends - times[nearest]
        is_untimed = np.array([kind == "python" and not spans[place].is_timed for place in wanting[kind]])
        is_near = (is_untimed & (ahead_ns > 0)) | (abs(ahead_ns) <= NEAR_INTERVALS * 1e6 * intervals_ms[nearest])
        for place in np.flatnonzero(is_near & (abs(ahead_ns) <= FARTHEST_NS)).tolist():
            found[wanting[kind][place]] = doings[codes[own[nearest[place]]]]
    return found


def _drawn_stacks(track: Track, spans: list[Span]) -> list[Stack | None]:
    chunks = list(group_by(_followed(track, spans), lambda one: one.start_ns).values())
    starts, drawn, draws = [own[0].start_ns for own in chunks], list[Stack | None](), 0
    places = [list(accumulate(one.ms for one in own)) for own in chunks]
    for span in spans:
        drawn.append(None)
        if span.kind == "python" and chunks:
            draws, middle_ns = draws + 1, (span.start_ns + span.end_ns) // 2
            chunk = bisect_right(starts, middle_ns) - 1
            if chunk >= 0 and middle_ns < 2 * chunks[chunk][0].end_ns - starts[chunk]:
                drawn[-1] = chunks[chunk][
                    bisect_right(places[chunk], draws * GOLDEN_RATIO % 1 * places[chunk][-1])
                ].stack
    return drawn


def _followed(track: Track, spans: list[Span]) -> list[Sampled]:
    """The stacks of the thread that does most in TensorFlow. Those in a timed span say nothing of the time outside."""
    stacks = wall_stacks(track) or running_stacks(track)
    in_tensorflow = totals((one.tid, 0 if one.stack.span in ("python", "import") else one.ms) for one in stacks)
    tid = max(in_tensorflow, key=lambda tid: (in_tensorflow[tid], tid == track.pid, -(tid or 0)), default=None)
    is_timed = any(span.is_timed for span in spans)
    own = (
        one
        for one in stacks
        if one.tid == tid and one.ms and (one.stack.span == "python" or not is_timed)
        if one.stack.span != "step" or not call_sites(track)
    )
    return sorted(
        own,
        key=lambda one: (
            one.start_ns,
            one.stack.span,
            not one.stack.site,
            one.stack.site.file or "",
            one.stack.site.line or 0,
        ),
    )


def _runnable_cores(track: Track, spans: list[Span]) -> list[float | None]:
    middles, own = np.array([(span.start_ns + span.end_ns) // 2 for span in spans]), loads(track)
    places = latest_at(own.start_ns, middles)
    is_sampled = middles < np.append(own.end_ns, 0)[places]
    busy, waiting = (
        np.append(cores, 0)[np.where(is_sampled, places, -1)] for cores in (own.busy_cores, own.waiting_cores)
    )
    # A process that did not run has no row in a sample of its host.
    host = track.part.columns("host_samples")
    is_sampled |= (middles >= host.ints("start_ns").min(initial=2**62)) & (
        middles <= host.ints("end_ns").max(initial=0)
    )
    return [
        span.cores + waits if span.cores is not None and not span.is_piece else used + waits if is_seen else span.cores
        for span, used, waits, is_seen in zip(spans, busy.tolist(), waiting.tolist(), is_sampled.tolist(), strict=True)
    ]

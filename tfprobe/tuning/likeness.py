"""Whether two runs computed the same."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tfprobe.agent.witness.outputs import ELEMENTS
from tfprobe.tuning.figures import Figures
from tfprobe.tuning.results import LOGGED, PRINTED, Digest, Results, Weight

# The largest relative difference that counts as rounding.
TOLERANCE = 1e-3
# A value this far below the largest of its series is measured against that part of the largest.
_FLOOR = 1e-6


@dataclass(frozen=True)
class Difference:
    kind: str
    what: str
    # Relative. Infinite where whole numbers differ, or for a `fact`.
    size: float
    is_fact: bool = False

    @classmethod
    def fact(cls, kind: str, sentence: str) -> "Difference":
        """A count or a shape that differs."""
        return cls(kind, sentence, math.inf, is_fact=True)

    def described(self) -> str:
        if math.isinf(self.size):
            return self.what if self.is_fact else f"{self.what} changed"
        return (
            f"{self.what} moved by {100 * self.size:.2g}%"
            if self.size < 1
            else f"{self.what} moved by {self.size:,.0%}"
        )


@dataclass(frozen=True)
class Likeness:
    verdict: Literal["same", "changed", "unchecked"]
    largest: Difference | None
    compared: tuple[str, ...]
    # Why it is unchecked.
    doubt: str | None = None


@dataclass(frozen=True)
class Steady:
    """The output on which two runs of one program agree. The rest is clocks and ids."""

    figures: frozenset[tuple[str, str, int]] = frozenset()
    files: frozenset[str] = frozenset()


def steady_output(first: Results, second: Results) -> Steady:
    shared = ((key, one, second.figures[key]) for key, one in first.figures.items() if key in second.figures)
    figures = (key for key, one, other in shared if _figure_difference(key, one, other, False).size <= TOLERANCE)
    return Steady(frozenset(figures), frozenset(first.files & second.files))


def likeness(original: Results, other: Results, steady: Steady, tolerance: float, is_own: bool) -> Likeness:
    """An edit of tfprobe's own must also keep every printed line and every dataset's elements. A person's need not."""
    if faults := original.faults + other.faults:
        return Likeness("unchecked", None, (), f"tfprobe could not watch the {faults[0]}")
    if any(weight.digest.undefined == weight.digest.count > 1 for weight in original.weights):
        return Likeness("unchecked", None, (), "the original's weights end as NaN")
    if original.stopped_at and original.stopped_at[0] == "step" and original.updates != other.updates:
        return Likeness("unchecked", None, (), "its steps are not the original's, so only a whole run can be compared")
    digests = {name: one for name, one in original.streams.items() if is_own or not name.startswith(ELEMENTS)}
    streams = {name: _stream_difference(name, digest, other) for name, digest in digests.items()}
    differences = [
        *_count_differences(original, other),
        *_epoch_differences(original, other),
        *_weight_differences(original.weights, other.weights),
        *filter(None, streams.values()),
    ]
    # Only where the model's own figures have rounded can a last digit turn.
    may_round = tolerance >= TOLERANCE and any(one.size for one in differences)
    differences += _output_differences(original, other, steady, may_round)
    lost = list(
        _lost_output(original, other, steady, is_own, is_witnessed=any(streams.values()) or bool(original.updates))
    )
    differences += [Difference.fact("printed numbers", sentence) for sentence in lost if is_own]
    largest = max(differences, key=lambda one: one.size, default=None)
    compared = tuple(dict.fromkeys(one.kind for one in differences))
    if largest and largest.size > tolerance:
        return Likeness("changed", largest, compared)
    doubts = [
        *(
            f"its {_kind_of(name)} come in another form"
            for name, one in streams.items()
            if not one and not _shows_elsewhere(name, original, other, steady)
        ),
        *lost,
        *["the program computes and prints nothing that tfprobe can see"] * (not compared),
    ]
    return Likeness("unchecked", largest, compared, doubts[0]) if doubts else Likeness("same", largest, compared)


def _shows_elsewhere(name: str, original: Results, other: Results, steady: Steady) -> bool:
    """A step's result shows in the weights that it trained. Any other must have moved, and shows only in the output."""
    if original.updates and _kind_of(name) in ("losses", "steps' results"):
        return True
    has_moved = name not in other.streams and any(
        own not in original.streams or one.count > original.streams[own].count for own, one in other.streams.items()
    )
    # What is printed at the start, such as a version, proves nothing.
    late = (key for key in steady.figures if key in original.closing or key[0] not in (PRINTED, LOGGED))
    has_output = any(original.figures[key].values for key in late) or bool(original.arrays)
    return has_moved and has_output and not original.stopped_at


def _lost_output(original: Results, other: Results, steady: Steady, is_own: bool, is_witnessed: bool) -> Iterator[str]:
    """Where the model itself was compared, a person may change what is logged along the way."""
    yield from (f"{name} is no longer written" for name in sorted(steady.files - other.files))
    yield from (
        f"{name} is no longer written" for name in original.arrays if name not in other.arrays and _is_in(name, steady)
    )
    for key in sorted(steady.figures):
        (source, form, _), figures, own = key, original.figures[key], other.figures.get(key)
        is_log = source == LOGGED or (source == PRINTED and not is_own and key not in original.closing)
        verb = "printed" if source in (PRINTED, LOGGED) else f"written to {source}"
        if is_log and (is_witnessed or not figures.values):
            continue
        if own is None and (figures.values or source == PRINTED):
            yield f'"{form[:60]}" is no longer {verb}'
        elif own and len(own.values) != len(figures.values):
            yield f'"{form[:60]}" is {verb} {len(own.values):,} times, not {len(figures.values):,}'


def _is_in(array: str, steady: Steady) -> bool:
    return array.partition(" of shape")[0] in steady.files


def _count_differences(original: Results, other: Results) -> Iterator[Difference]:
    if original.stopped_at != other.stopped_at:
        yield Difference.fact("updates", "it ends before the part that was compared does")
    for crash in other.crashes[len(original.crashes) :]:
        yield Difference.fact("updates", f"a process ends in {crash}")
    if original.updates:
        # A model that is loaded or compiled once more has a count of its own.
        gone = sorted(set(original.updates) - set(other.updates))
        new = max(set(other.updates) - set(original.updates), default=0)
        same = Difference("updates", "the number of updates", 0)
        yield Difference.fact("updates", f"{new:,} updates in place of {gone[-1]:,}") if gone else same


def _epoch_differences(original: Results, other: Results) -> Iterator[Difference]:
    for name, values in original.epochs.items():
        # A metric that is no longer computed has not moved. The loss always is.
        own = other.epochs.get(name, [] if name.startswith("loss") else None)
        if own is not None and len(own) != len(values):
            yield Difference.fact("losses", f"{len(own):,} epochs in place of {len(values):,}")
        elif own is not None:
            sizes = _relative(values, own)
            epoch = f" in epoch {sizes.argmax() + 1}" * (len(values) > 1)
            yield Difference("losses", f"{name}{epoch}", float(sizes.max()))


def _relative(values: list[float], others: list[float], slack: list[float] | float = 0) -> "np.ndarray":
    a, b = np.array(values), np.array(others)
    with np.errstate(all="ignore"):
        scale = np.maximum(np.abs(a), _FLOOR * np.abs(a[np.isfinite(a)]).max(initial=0))
        sizes = np.nan_to_num(np.maximum(np.abs(a - b) - slack, 0) / scale, nan=math.inf, posinf=math.inf)
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)) | (np.abs(a - b) <= slack), 0, sizes)


def _weight_differences(weights: list[Weight], others: list[Weight]) -> Iterator[Difference]:
    """Each is held against the nearest of its shape, since an edit can change how many copies are made, and when."""
    by_shape: dict[tuple[int, ...], list[Digest]] = {}
    for other in others:
        by_shape.setdefault(other.shape, []).append(other.digest)
    # A bias that stays near zero is measured against the usual weight.
    usual = statistics.median(
        [size for one in weights if not one.digest.is_whole and (size := _rms(one.digest))] or [0]
    )
    places: dict[tuple[int, ...], int] = {}
    searches_left = 200
    for weight in weights:
        alike, place = by_shape.get(weight.shape, []), places.get(weight.shape, 0)
        places[weight.shape] = place + 1
        size = min((_distance(weight.digest, one, usual) for one in alike[place : place + 1]), default=math.inf)
        if size > TOLERANCE and searches_left:
            size = min((_distance(weight.digest, one, usual) for one in alike), default=math.inf)
            searches_left -= size > TOLERANCE
        what = f"the variable {weight.name} of shape {list(weight.shape)}"
        yield (
            Difference("weights", what, size)
            if alike
            else Difference.fact("weights", f"{what} is gone, or has another shape")
        )


def _rms(digest: Digest) -> float:
    return float(np.linalg.norm(digest.sums)) / math.sqrt(max(digest.count, 1))


def _distance(digest: Digest, other: Digest, least_rms: float) -> float:
    gap = float(np.linalg.norm(digest.sums - other.sums)) / math.sqrt(max(digest.count, 1))
    return _scaled(digest, other, gap, max(_rms(digest), least_rms))


def _scaled(digest: Digest, other: Digest, gap: float, scale: float) -> float:
    """Whole numbers are ids and counts, which do not round."""
    if digest.undefined != other.undefined or (gap and (digest.is_whole or not scale)):
        return math.inf
    return gap and gap / scale


def _stream_distance(digest: Digest, other: Digest) -> float:
    if digest.count != other.count:
        return math.inf
    # The largest and not the mean, so that one changed prediction shows.
    gap = float(np.abs(digest.sums - other.sums).max(initial=0))
    return _scaled(digest, other, gap, float(np.linalg.norm(digest.sums)) / math.sqrt(max(digest.sums.size, 1)))


def _stream_difference(name: str, digest: Digest, other: Results) -> Difference | None:
    """None where the same values are not to be found, as when a function now returns what it used to pass on."""
    own = other.streams.get(name)
    if own and (own.count == digest.count or name.startswith(ELEMENTS)):
        return Difference(_kind_of(name), f"the {name}", _stream_distance(digest, own))
    nearest = min((_stream_distance(digest, one) for one in other.streams.values()), default=math.inf)
    return Difference(_kind_of(name), f"the {name}", nearest) if nearest <= TOLERANCE else None


def _kind_of(stream: str) -> str:
    return {"results": "steps' results", "elements": "input"}.get(
        stream.split()[0], stream.split()[0].partition("[")[0]
    )


def _output_differences(original: Results, other: Results, steady: Steady, may_round: bool) -> Iterator[Difference]:
    for key in sorted(steady.figures):
        figures, own = original.figures[key], other.figures.get(key)
        if own and len(own.values) == len(figures.values) > 0:
            yield _figure_difference(key, figures, own, may_round)
    for name in original.arrays.keys() & other.arrays.keys():
        yield Difference("written numbers", name, _stream_distance(original.arrays[name], other.arrays[name]))


def _figure_difference(key: tuple[str, str, int], figures: Figures, other: Figures, may_round: bool) -> Difference:
    source, form, _ = key
    is_printed = source in (PRINTED, LOGGED)
    what = f'a number {"printed" if is_printed else f"written to {source}"} in "{form[:60]}"'
    size = math.inf
    if len(figures.values) == len(other.values):
        sizes = _relative(figures.values, other.values, [1.001 * unit * may_round for unit in figures.units])
        is_whole = not any(figures.units) and not any(other.units)
        size = math.inf if is_whole and sizes.any() else float(sizes.max(initial=0))
    return Difference("printed numbers" if is_printed else "written numbers", what, size)

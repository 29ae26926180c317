"""The work in each step that need not be done, or not in that way."""

from collections.abc import Iterator
from statistics import mean
from typing import Any

from tfprobe.model.base.inputs import Track
from tfprobe.model.base.rows import NOWHERE, Row, Site, site_of, table
from tfprobe.model.flow import forms, masks, operands, pairs, repeats
from tfprobe.model.flow.blame import entrance, shared_line
from tfprobe.model.flow.dataflow import Node
from tfprobe.model.flow.step import Step, steps_of
from tfprobe.model.input.passes import passes_over_data

# Of the loop's time, for a row.
LEAST_SHARE = 0.02


class NeedlessWork(Row):
    """The work in each loop's step that need not be done, or not in that way, by its graph's dataflow.

    An op is in at most one of the first five kinds.
    """

    loop_id: int  # Its row of loop_time
    # unneeded (it feeds no weight), constant (from no input), repeated (from the same inputs as in the call before),
    # invariant (the same in each round of a loop in the graph), frozen (from weights that are not trained, and nothing
    # random), zeros or one_hot (a product of such an operand), masked (a last layer and a loss that a mask mostly
    # zeroes), pairwise (a broadcast in place of a matmul), float64, filter (a very large one) or high_rank (transposes)
    kind: str
    site: Site  # The user's file at which the work begins, or that made the choice
    seconds: float  # The ops' time in the whole loop
    op_types: list[str]  # The three that cost most
    layer: str | None  # The layer of the costliest
    costliest_at: Site  # Its line
    same_share: float | None = None  # For repeated, the part of the calls that had the inputs of the one before
    # For frozen, how often the job reads each example, as planned; null where the examples may differ
    passes: float | None = None
    zero_share: float | None = None  # For zeros, one_hot and masked, their part of the operand or the mask
    is_sensitive: bool | None = None  # For float64, whether it has linear algebra or second derivatives
    filter_shape: str | None = None  # For filter, such as 31 x 31
    taps: int | None = None  # For filter, how often it uses each input value
    width: int | None = None  # For pairwise, the length of the rows that it compares


@table(NeedlessWork)
def needless_work(track: Track) -> Iterator[NeedlessWork]:
    for step in steps_of(track).values():
        rows = (*_repeats(step), *_zeros(step), *_forms(step))
        yield from sorted(
            (row for row in rows if row.seconds > LEAST_SHARE * step.loop.seconds), key=lambda row: -row.seconds
        )


def _row(step: Step, kind: str, nodes: set[Node], site: Site, **details: Any) -> NeedlessWork:
    nodes = nodes if step.does_work(nodes) else set()
    rows = step.rows_of(nodes)
    op_types = list(dict.fromkeys(row.op_type for row in rows if row.op_type))[:3]
    layer, costliest_at = rows[0].layer if rows else None, step.site_of(nodes)
    return NeedlessWork(
        step.loop.loop_id, kind, site or costliest_at, step.seconds_of(nodes), op_types, layer, costliest_at, **details
    )


def _repeats(step: Step) -> Iterator[NeedlessWork]:
    trains = step.loop.role == "training"
    fixed, unneeded = repeats.constant(step), repeats.unneeded(step) if trains else set()
    yield _row(step, "unneeded", unneeded, entrance(step, unneeded, unneeded | fixed) or _metrics_line(step, unneeded))
    yield _row(step, "constant", fixed - unneeded, entrance(step, fixed - unneeded, fixed))
    taken = fixed | unneeded

    same = repeats.repeated(step)
    shares = [share for node, share in repeats.same_arguments(step).items() if step.flow.readers[node]]
    site = entrance(step, same - taken, same | fixed) or shared_line(step, same - taken)
    yield _row(step, "repeated", same - taken, site, same_share=mean(shares or [1]))
    taken |= same

    each_round = repeats.invariant(step)
    site = entrance(step, each_round - taken, each_round) or shared_line(step, each_round - taken)
    yield _row(step, "invariant", each_round - taken, site)
    taken |= each_round

    if trains and (passes := passes_over_data(step.track, step.loop)) != 0:
        frozen = repeats.frozen(step)
        site = _set_at(step, "frozen_at") or entrance(step, frozen - taken, frozen | fixed)
        yield _row(step, "frozen", frozen - taken, site, passes=passes)


def _metrics_line(step: Step, nodes: set[Node]) -> Site:
    """The ops of Keras' own metrics have no line but that of fit()."""
    return (
        _set_at(step, "compiled_at") if step.loop.kind == "fit" and step.site_of(nodes) == step.loop.site else NOWHERE
    )


def _zeros(step: Step) -> Iterator[NeedlessWork]:
    for one in operands.sparse_products(step):
        site = NOWHERE if one.maker is None else step.flow.ops[one.maker].site
        yield _row(step, "one_hot" if one.is_one_hot else "zeros", one.nodes, site, zero_share=one.zero_share)
    for masked in masks.masked_work(step):
        yield _row(step, "masked", masked.nodes, _calling_line(step, masked.last_layer), zero_share=masked.zero_share)


def _calling_line(step: Step, nodes: set[Node]) -> Site:
    """In a step of the user's, the line that calls a layer. Under fit(), the one that made it."""
    lines = (shared_line(step, nodes), step.site_of(nodes))
    return next((site for site in lines if site and site != step.loop.site), NOWHERE)


def _forms(step: Step) -> Iterator[NeedlessWork]:
    doubles = forms.in_float64(step)
    yield _row(step, "float64", doubles, _set_at(step, "float64_at"), is_sensitive=forms.needs_float64(step))
    for nodes, shape, taps in forms.large_filters(step):
        yield _row(step, "filter", nodes, NOWHERE, filter_shape=" x ".join(map(str, shape)), taps=taps)
    for one in pairs.pairwise_work(step):
        yield _row(step, "pairwise", one.nodes, step.flow.ops[one.maker].site, width=one.width)
    yield _row(step, "high_rank", forms.high_rank_transposes(step), NOWHERE)


def _set_at(step: Step, name: str) -> Site:
    """The last line that did so before the loop began."""
    rows = (row for row in step.track.rows("settings") if row.name == name and row.time_ns < step.loop.start_ns)
    return site_of(row) if (row := max(rows, key=lambda row: row.time_ns, default=None)) else NOWHERE

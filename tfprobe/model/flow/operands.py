"""The ops of a step that work on nothing: products of zeros, and layers on padding."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from tfprobe.model.flow.dataflow import Node
from tfprobe.model.flow.step import Step, mean_of
from tfprobe.model.ops.guesses import is_optimizer

MATMUL = re.compile(r"(Batch)?MatMul(V\d)?|Einsum")
# A zero stays a zero in these.
KEEPS_ZEROS = re.compile(r"Placeholder|Identity|Cast|Reshape|Transpose|ExpandDims|Squeeze|EnsureShape|StopGradient")
# Less is not worth naming.
LEAST_ZERO_SHARE, LEAST_PADDING_SHARE = 0.9, 0.3


class Sparse(NamedTuple):
    # The products, and the ops that fill their operand in.
    nodes: set[Node]
    zero_share: float
    is_one_hot: bool
    maker: Node | None


class Padded(NamedTuple):
    nodes: set[Node]
    padding_share: float
    length: int


def sparse_products(step: Step) -> Iterator[Sparse]:
    flow = step.flow
    for source, zero_share, is_one_hot, width in _empty_sources(step):
        same = flow.downstream([source], partial(_keeps_zeros, step, source))
        takers = {one for node in same for one in flow.readers[node] if MATMUL.fullmatch(flow.type_of(one))}
        # An iterator gives all of a batch's arrays, so only the width tells which one an op takes.
        products = {one for one in takers if width is None or any(width in dims[1:] for dims in flow.ops[one].dims[:2])}
        if products and zero_share >= LEAST_ZERO_SHARE:
            is_made = source not in step.arguments | step.fetches and flow.type_of(source) != "Const"
            yield Sparse(products | (same - step.fetches), zero_share, is_one_hot, source if is_made else None)


def _keeps_zeros(step: Step, source: Node, node: Node) -> bool:
    op_type = step.flow.type_of(node)
    return bool(KEEPS_ZEROS.fullmatch(op_type) or (source in step.fetches and op_type == "OptionalGetValue"))


def zero_share_of(step: Step, argument: Node) -> float | None:
    """Zeros that pad do not count, since they are better cut off."""
    looks = step.looks_at(argument)
    is_padded = mean_of(looks, "is_one_hot") != 1 and (mean_of(looks, "padding_share") or 0) >= LEAST_ZERO_SHARE
    return 0 if is_padded else mean_of(looks, "zero_share")


def _empty_sources(step: Step) -> Iterator[tuple[Node, float, bool, int | None]]:
    for node in step.arguments:
        if zero_share := zero_share_of(step, node):
            yield node, zero_share, mean_of(step.looks_at(node), "is_one_hot") == 1, None
    for node in step.fetches:
        yield from ((node, row.zero_share, row.is_one_hot, row.dims[-1]) for row in step.given_arrays)
    for node, op in enumerate(step.flow.ops):
        if op.raw.zero_share is not None:
            yield node, op.raw.zero_share, False, None
        elif op.raw.op_type == "OneHot" and op.dims[-1] and op.dims[-1][-1] > 0 and not op.is_backward:
            yield node, 1 - 1 / op.dims[-1][-1], True, None
        elif (ids := _ids_in_a_row(step, node)) and op.dims[-1][-1] > 0:
            yield node, 1 - ids / op.dims[-1][-1], False, None


def _ids_in_a_row(step: Step, node: Node) -> int | None:
    """If the op makes multi-hot rows, by counting ids or by adding their one-hot rows up."""
    op, flow = step.flow.ops[node], step.flow
    adds_up = op.raw.op_type in ("Sum", "Max") and any(flow.type_of(one) == "OneHot" for one in flow.sources[node])
    is_multi_hot = (adds_up or op.raw.op_type == "DenseBincount") and len(op.dims[0]) > 1 and len(op.dims[-1]) > 1
    return op.dims[0][1] if is_multi_hot and op.dims[0][1] > 0 else None


def padded_work(step: Step) -> Padded | None:
    """Of the argument whose padding costs most."""
    found = (
        _padded(step, node, looks)
        for node in step.arguments
        if (mean_of(looks := step.looks_at(node), "padding_share") or 0) >= LEAST_PADDING_SHARE
        and any(len(look.dims) > 2 or not look.is_one_hot for look in looks if look.dims)
    )
    return max(found, key=lambda one: one.padding_share * step.seconds_of(one.nodes), default=None)


def _padded(step: Step, argument: Node, looks: list[Any]) -> Padded:
    flow, length = step.flow, max(look.dims[1] for look in looks if look.padding_share is not None)
    # A Dense layer's weights have the length too, and do as much work whatever is cut.
    along = (
        flow.ops[node]
        for node in flow.downstream([argument])
        if not flow.ops[node].is_backward
        and any(len(dims) > 2 and (length in dims[:-1] or -1 in dims[1:-1]) for dims in flow.ops[node].dims)
    )
    makers = {op.layer or op.site for op in along if not is_optimizer(step.track, op.layer)}
    return Padded(flow.where(lambda op: (op.layer or op.site) in makers), mean_of(looks, "padding_share") or 0, length)

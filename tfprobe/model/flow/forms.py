"""The ops of a step that do their work in a costly form: float64, a very large filter, or very many axes."""

import math
import re
from collections.abc import Iterator

from tfprobe.model.base.sums import group_by
from tfprobe.model.flow.dataflow import Node
from tfprobe.model.flow.step import Step

_SENSITIVE = re.compile(r"Cholesky|Solve|Inverse|Eig|Svd|^Qr|Determinant|^Lu$|Logarithm|SquareRoot")
_FILTER = re.compile(r"(Depthwise)?Conv[23][dD](Native)?")
# A filter of 7 x 7 is usual.
LEAST_TAPS = 50
# With more axes, TensorFlow transposes on a CPU element by element.
MAX_QUICK_RANK = 8


def in_float64(step: Step) -> set[Node]:
    return step.flow.where(lambda op: "float64" in (op.raw.dtypes or ()))


def needs_float64(step: Step) -> bool:
    """Linear algebra and derivatives of derivatives lose too many digits without it."""
    return any(
        _SENSITIVE.search(op.raw.op_type) or (op.raw.name or "").count("gradient") > 1
        for op in map(step.flow.ops.__getitem__, in_float64(step))
    )


def high_rank_transposes(step: Step) -> set[Node]:
    return step.flow.where(lambda op: op.raw.op_type.endswith("Transpose") and len(op.dims[0]) > MAX_QUICK_RANK)


def large_filters(step: Step) -> Iterator[tuple[set[Node], tuple[int, ...], int]]:
    """The ops of each line that has one, its shape, and how often each input value is used."""
    flow, convolutions = step.flow, step.flow.where(lambda op: _FILTER.fullmatch(op.raw.op_type) and not op.is_backward)
    taps = {node: math.prod(flow.ops[node].dims[1][:-2]) // (flow.ops[node].raw.stride or 1) for node in convolutions}
    large = (node for node in convolutions if taps[node] >= LEAST_TAPS and min(flow.ops[node].dims[1]) > 0)
    for site, own in group_by(large, lambda node: flow.ops[node].site).items():
        layers, largest = {flow.ops[node].layer for node in own}, max(own, key=taps.__getitem__)
        backward = (node for node, op in enumerate(flow.ops) if op.is_backward and "Conv" in op.raw.op_type)
        gradients = {node for node in backward if flow.ops[node].site == site and flow.ops[node].layer in layers}
        yield {*own, *gradients}, tuple(size for size in flow.ops[largest].dims[1][:-2] if size > 1), taps[largest]

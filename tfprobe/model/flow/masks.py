"""The ops of a step whose results are mostly multiplied by zero, as under a masked loss."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tfprobe.model.flow.dataflow import Flow, Node
from tfprobe.model.flow.operands import KEEPS_ZEROS, MATMUL, zero_share_of
from tfprobe.model.flow.step import Step

# Each gives a position's result from that position alone.
_BY_POSITION = re.compile(
    r"(Sparse)?SoftmaxCrossEntropyWithLogits|(Log)?Softmax|BiasAdd|AddV2|Log|Neg|Maximum|Minimum|Square(dDifference)?|Sub"
)
_READS_NO_VALUE = re.compile(r"ShapeN?|Size|Rank|ZerosLike|OnesLike")
# Less is not worth naming.
LEAST_ZERO_SHARE = 0.5


class Masked(NamedTuple):
    nodes: set[Node]
    zero_share: float
    last_layer: set[Node]


def masked_work(step: Step) -> Iterator[Masked]:
    """For each argument that is such a mask, the last layer and the loss before it."""
    flow = step.flow
    for argument in step.arguments:
        if (zero_share := zero_share_of(step, argument) or 0) < LEAST_ZERO_SHARE:
            continue
        mask = flow.downstream([argument], lambda node: KEEPS_ZEROS.fullmatch(flow.type_of(node)))
        products = {one for node in mask for one in flow.readers[node] if _weighs(flow, one, mask)}
        head = _only_for(flow, products, mask)
        last_layer = {node for node in head if MATMUL.fullmatch(flow.type_of(node))}
        if last_layer and any("CrossEntropy" in flow.type_of(node) for node in head):
            yield Masked(step.with_gradients(head), zero_share, last_layer)


def _weighs(flow: Flow, node: Node, mask: set[Node]) -> bool:
    """Whether it multiplies by the mask, element for element."""
    op = flow.ops[node]
    is_product = op.raw.op_type == "Mul" and not op.is_backward and not mask.issuperset(flow.sources[node])
    return is_product and len(set(map(len, op.dims))) == 1


def _only_for(flow: Flow, products: set[Node], mask: set[Node]) -> set[Node]:
    """Back to the first matmul, the ops whose values nothing but those products needs."""
    found, pending = set(products), list(products)
    for node in pending:
        for source in set(flow.sources[node]) - found - mask:
            op_type = flow.type_of(source)
            is_last = MATMUL.fullmatch(op_type) and _has_weights(flow, source)
            is_local = is_last or _BY_POSITION.fullmatch(op_type) or KEEPS_ZEROS.fullmatch(op_type)
            if is_local and not any(_needs_values(flow, one) for one in set(flow.readers[source]) - found):
                found.add(source)
                pending += [] if is_last else [source]
    return found - products


def _has_weights(flow: Flow, product: Node) -> bool:
    return len(flow.ops[product].dims[1]) == 2


def _needs_values(flow: Flow, node: Node) -> bool:
    """Keras makes a softmax, and then takes its loss from the logits, so that nothing reads the softmax."""
    op = flow.ops[node]
    if op.is_backward or _READS_NO_VALUE.fullmatch(op.raw.op_type):
        return False
    is_dead_end = op.raw.op_type == "Softmax" and not op.raw.results
    return not is_dead_end or any(not _READS_NO_VALUE.fullmatch(flow.type_of(one)) for one in flow.readers[node])

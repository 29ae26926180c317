"""The ops of a step that compare each row with each through one large tensor, where a matmul would do."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tfprobe.model.base.sums import group_by
from tfprobe.model.flow.dataflow import Flow, Node
from tfprobe.model.flow.flops import Dims
from tfprobe.model.flow.step import Step

_COMBINING = re.compile(r"Sub|SquaredDifference|Mul")
# Shorter rows make no large tensor.
LEAST_WIDTH = 8


class Pairwise(NamedTuple):
    nodes: set[Node]
    # The broadcast, and the length of the rows that it compares.
    maker: Node
    width: int


def pairwise_work(step: Step) -> Iterator[Pairwise]:
    """One for each line."""
    flow, taken = step.flow, set[Node]()
    candidates = flow.where(lambda op: _COMBINING.fullmatch(op.raw.op_type) and not op.is_backward)
    found = filter(None, (_pairwise(flow, node) for node in sorted(candidates)))
    for own in group_by(found, lambda one: flow.ops[one.maker].site).values():
        forward = {node for one in own for node in one.nodes}
        nodes = _with_gradients(step, forward) - taken
        taken |= nodes
        yield own[0]._replace(nodes=nodes)


def _pairwise(flow: Flow, node: Node) -> Pairwise | None:
    whole = flow.ops[node].dims[-1]
    left, right = (_before_tiling(flow, node, place, len(whole)) for place in (0, 1))
    sizes = list(zip(left, right, strict=True))
    if not (any(one == 1 != other for one, other in sizes) and any(other == 1 != one for one, other in sizes)):
        return None
    chain = [node, *_only_reader(flow, node)]
    if flow.type_of(node) == "Sub":
        if len(chain) < 2 or not _squares(flow, chain[1]):
            return None
        chain += _only_reader(flow, chain[1])
    if flow.type_of(chain[-1]) not in ("Sum", "Mean"):
        return None
    summed = flow.ops[chain[-1]].dims[-1]
    for axis, (one, other) in enumerate(sizes):
        before, after = whole[:axis], whole[axis + 1 :]
        if one == other >= LEAST_WIDTH and summed in (before + after, (*before, 1, *after)):
            tiles = {source for source in flow.sources[node] if flow.type_of(source) == "Tile"}
            return Pairwise({*chain, *tiles}, node, one)
    return None


def _before_tiling(flow: Flow, node: Node, place: int, rank: int) -> Dims:
    tiles = [source for source in flow.operand(node, place) if flow.type_of(source) == "Tile"]
    dims = flow.ops[tiles[0]].dims[0] if tiles else flow.ops[node].dims[place]
    return ((1,) * rank + dims)[len(dims) :]


def _only_reader(flow: Flow, node: Node) -> list[Node]:
    """If anything else reads the large tensor, it has to be made."""
    readers = {one for one in flow.readers[node] if not flow.ops[one].is_backward and flow.type_of(one) != "Shape"}
    return list(readers) if len(readers) == 1 else []


def _squares(flow: Flow, node: Node) -> bool:
    """A graph's constants are not recorded, so any fixed power counts."""
    op_type, sources = flow.type_of(node), flow.sources[node]
    is_power = op_type == "Pow" and flow.type_of(sources[-1]) == "Const"
    return op_type == "Square" or is_power or (op_type == "Mul" and len(set(sources)) == 1)


def _with_gradients(step: Step, forward: set[Node]) -> set[Node]:
    """Some backward ops have no forward op's name. They adjoin those that do, and have the large tensor's shape."""
    flow, named = step.flow, step.with_gradients(forward)
    shapes = {flow.ops[node].dims[-1] for node in forward if _COMBINING.fullmatch(flow.type_of(node))}
    large = flow.where(lambda op: op.is_backward and not shapes.isdisjoint(op.dims))
    rereading = {one for node in forward for source in flow.sources[node] for one in flow.readers[source]}
    return flow.joined(named | rereading & large, large)

"""A loop's step as its dataflow, with each op's time and with what its inputs were seen to be."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import mean
from typing import Any

from tfprobe.model.base.inputs import Track, once
from tfprobe.model.base.rows import Site, site_of
from tfprobe.model.base.sums import group_by
from tfprobe.model.flow.dataflow import Flow, Node, flow_of
from tfprobe.model.ops.names import graph_node
from tfprobe.model.ops.op_time import OpTime, op_time_by_loop, seconds_of
from tfprobe.model.ops.origins import traced_calls
from tfprobe.model.time.loop_time import LoopTime, loop_time

PRODUCT = re.compile(r"(Batch)?MatMul(V\d)?|Einsum|(Depthwise)?Conv[23][dD](Native)?(Backprop(Input|Filter)(V2)?)?")
_FUSED_PRODUCT = re.compile(r"_.*(MatMul|Conv)")
# A product is fused with at most its bias, a normalisation, a sum and an activation, with reshapes between.
MAX_FUSED_OPS = 6


@dataclass(eq=False)
class Step:
    track: Track
    loop: LoopTime
    graph_id: int
    flow: Flow

    @cached_property
    def timed(self) -> list[tuple[OpTime, list[Node]]]:
        """Each op that ran, with those that it can be. Functions can each have an op of one name."""
        named = group_by(self.flow.nodes, lambda node: self.flow.ops[node].raw.name)
        rows = ((row, named.get(graph_node(row.op_name))) for row in op_time_by_loop(self.track)[self.loop.loop_id])
        return [(row, [self._worker(row, node) for node in nodes]) for row, nodes in rows if nodes and row.seconds]

    def rows_of(self, nodes: set[Node]) -> list[OpTime]:
        """The costliest first."""
        return [row for row, _ in self._timed_among(nodes)]

    def does_work(self, nodes: set[Node]) -> bool:
        """Reading a variable is none, however long a busy machine made it take."""
        return any(self.flow.ops[own[0]].makes_result for _, own in self._timed_among(nodes))

    def _timed_among(self, nodes: set[Node]) -> Iterator[tuple[OpTime, list[Node]]]:
        return ((row, own) for row, own in self.timed if nodes.issuperset(own))

    def seconds_of(self, nodes: set[Node]) -> float:
        return seconds_of(self.rows_of(nodes))

    def with_gradients(self, nodes: set[Node]) -> set[Node]:
        return nodes.union(*(self._gradients.get(self.flow.ops[node].raw.name, ()) for node in nodes))

    @cached_property
    def _gradients(self) -> dict[str, list[Node]]:
        """By the name of the forward op, which is their scope, as in gradient_tape/dense/MatMul/MatMul_1."""
        return group_by(
            self.flow.where(lambda op: op.is_backward),
            lambda node: self.flow.ops[node].raw.name.removeprefix("gradient_tape/").rpartition("/")[0],
        )

    @cached_property
    def arguments(self) -> set[Node]:
        """Without the variables."""
        return self.flow.where(lambda op: not op.raw.body and op.raw.argument is not None and not op.raw.variable_id)

    @cached_property
    def fetches(self) -> set[Node]:
        return self.flow.where(lambda op: (op.raw.op_type or "").startswith("IteratorGetNext"))

    def looks_at(self, argument: Node) -> list[Any]:
        """Its rows of step_inputs."""
        return self._looks.get(self.flow.ops[argument].raw.argument, [])

    @cached_property
    def given_arrays(self) -> list[Any]:
        return [row for row in self.track.rows("step_inputs") if row.file and site_of(row) == self.loop.site]

    @cached_property
    def batch(self) -> int | None:
        """The first size of the arguments whose first size the graph leaves open."""
        open_ones = (
            node for node in self.arguments if self.flow.ops[node].dims and self.flow.ops[node].dims[0][:1] == (-1,)
        )
        sizes = Counter(look.dims[0] for node in open_ones for look in self.looks_at(node) if look.dims)
        return max(sizes, key=sizes.__getitem__, default=self.loop.batch)

    def site_of(self, nodes: set[Node]) -> Site:
        """That of the costliest."""
        return next((row.site for row in self.rows_of(nodes) if row.site), self.loop.site)

    @cached_property
    def _looks(self) -> dict[int, list[Any]]:
        own = (row for row in self.track.rows("step_inputs") if row.graph_id == self.graph_id)
        return group_by((row for row in own if row.loop_id == self.loop.loop_id), lambda row: row.argument)

    def _worker(self, row: OpTime, node: Node) -> Node:
        """A fused op has the name of its last part, and the time of its product."""
        flow, near = self.flow, [node]
        for _ in range(MAX_FUSED_OPS if _FUSED_PRODUCT.match(row.op_type or "") else 0):
            if products := [one for one in near if PRODUCT.fullmatch(flow.type_of(one))]:
                return products[0]
            near = [source for one in near for source in flow.sources[one]]
        return node


@once
def steps_of(track: Track) -> dict[int, Step]:
    """By loop, each with the graph that the windows saw most."""
    found = {}
    for loop in loop_time(track):
        counts = traced_calls(track).get(loop.loop_id) if loop.loop_id in op_time_by_loop(track) else None
        graph_id = max(counts, key=counts.__getitem__) if counts else None
        if graph_id is not None and (flow := flow_of(track, graph_id)):
            found[loop.loop_id] = Step(track, loop, graph_id, flow)
    return found


def mean_of(looks: Iterable[Any], column: str) -> float | None:
    known = [value for look in looks if (value := getattr(look, column)) is not None]
    return float(mean(map(float, known))) if known else None

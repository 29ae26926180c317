"""A graph's ops as one net, through the functions that they call. Where a link is in doubt, it is taken to be there."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from tfprobe.model.base.inputs import Track, once
from tfprobe.model.base.sums import group_by
from tfprobe.model.ops.origins import GraphOp, graph_ops_of

# An op's place in Flow.ops.
Node = int

_CALL = re.compile(r"(Stateful)?PartitionedCall|(Stateless)?While|__(inference|forward)_.*")
_BRANCH = re.compile(r"(Stateless)?(If|Case)")
_HANDS_ON = re.compile(r"Placeholder|IdentityN?")
_READS = re.compile(
    r"ReadVariableOp|ResourceGather(Nd)?|VariableShape|VarIsInitializedOp|DisableCopyOnRead|LookupTable(Find|Size)V2"
)
# Checks and prints have side effects, but no say in any value.
_STATELESS = re.compile(r"Assert|PrintV2|NoOp")
_UNREPEATABLE = re.compile(r"Random|Rng|Multinomial|TruncatedNormal|SampleDistorted|Sampler|PyFunc|Timestamp")


class Flow:
    def __init__(self, ops: list[GraphOp]) -> None:
        self.ops, self.nodes = ops, range(len(ops))
        self._nodes = {(op.raw.body, op.raw.op_id): node for node, op in enumerate(ops)}
        self._bodies = group_by(self.nodes, lambda node: ops[node].raw.body)
        self._arguments = {(op.raw.body, op.raw.argument): node for node, op in enumerate(ops)}
        self._results = {(op.raw.body, place): node for node, op in enumerate(ops) for place in op.raw.results or ()}
        self.sources: list[list[Node]] = [[] for _ in ops]
        for node in self.nodes:
            self._link(node)
        self.readers = defaultdict[Node, list[Node]](list)
        for node, sources in enumerate(self.sources):
            for source in sources:
                self.readers[source].append(node)

    def type_of(self, node: Node) -> str:
        return self.ops[node].raw.op_type or ""

    def where(self, test: Callable[[GraphOp], object]) -> set[Node]:
        return {node for node, op in enumerate(self.ops) if test(op)}

    def upstream(self, nodes: Iterable[Node]) -> set[Node]:
        """With those themselves, as is downstream."""
        return _reach(nodes, self.sources.__getitem__)

    def downstream(self, nodes: Iterable[Node], through: Callable[[Node], object] = lambda _: True) -> set[Node]:
        return _reach(nodes, lambda node: filter(through, self.readers[node]))

    def joined(self, nodes: Iterable[Node], within: set[Node]) -> set[Node]:
        """Those, and what they reach either way without leaving `within`."""
        return _reach(nodes, lambda node: within.intersection((*self.sources[node], *self.readers[node])))

    def operand(self, node: Node, place: int) -> list[Node]:
        """The ops that can have made that input."""
        raw = self.ops[node].raw
        source = self._nodes.get((raw.body, raw.inputs[place]))
        return [] if source is None else self._givers(source, raw.ports[place])

    def inside(self, node: Node) -> set[Node]:
        """The ops of the functions that it runs, however deep."""
        return _reach([node], lambda one: (own for body in self._callees(one) for own in self._bodies[body])) - {node}

    def changing_arguments(self, loop: Node) -> set[Node]:
        """Those that a loop's round does not just hand on to the next."""
        arguments = (node for body in self._callees(loop) for node in self._bodies[body])
        own = ((node, self.ops[node].raw.argument) for node in arguments)
        return {node for node, place in own if place is not None and not self._is_handed_on(loop, place)}

    @cached_property
    def uses(self) -> dict[int, tuple[set[Node], set[Node]]]:
        """For each variable, the ops that read it and those that may write it."""
        found = {}
        for node in self.where(lambda op: op.raw.variable_id is not None):
            holders = self.downstream([node], lambda one: _HANDS_ON.fullmatch(self.type_of(one)))
            users = {one for holder in holders for one in self.readers[holder] if not self._is_followed(one)} - holders
            reads = {one for one in users if _READS.fullmatch(self.type_of(one))}
            found[self.ops[node].raw.variable_id] = reads, users - reads
        return found

    @cached_property
    def unrepeatable(self) -> set[Node]:
        """The ops that can give something else for the same inputs and variables."""

        def is_unrepeatable(node: Node) -> bool:
            op_type = self.type_of(node)
            is_plain = self._is_followed(node) or _READS.fullmatch(op_type) or _STATELESS.fullmatch(op_type)
            draws = _UNREPEATABLE.search(op_type) and not op_type.startswith("Stateless")
            return bool(draws or (self.ops[node].raw.is_stateful and not is_plain))

        return set(filter(is_unrepeatable, self.nodes))

    def _callees(self, node: Node) -> list[int]:
        return [body for body in self.ops[node].raw.callees or () if body in self._bodies]

    def _is_followed(self, node: Node) -> bool:
        """Whether it is a call whose arguments and results are matched one by one."""
        op_type = self.type_of(node)
        return bool(self.ops[node].raw.callees and (_CALL.fullmatch(op_type) or _BRANCH.fullmatch(op_type)))

    def _link(self, node: Node) -> None:
        raw = self.ops[node].raw
        operands = [self.operand(node, place) for place in range(len(raw.inputs or ()))]
        self.sources[node] += [source for sources in operands for source in sources]
        for body in self._callees(node):
            if not self._is_followed(node):
                for own in self._bodies[body]:
                    if self.ops[own].raw.argument is not None:
                        self.sources[own] += [source for sources in operands for source in sources]
                    self.sources[node] += [own] * bool(self.ops[own].raw.results)
                continue
            for place, sources in enumerate(operands[bool(_BRANCH.fullmatch(raw.op_type)) :]):
                if (argument := self._arguments.get((body, place))) is not None:
                    self.sources[argument] += sources
                    self.sources[argument] += self._result(raw.callees[0], place) if _is_loop(raw.op_type) else []

    def _givers(self, node: Node, port: int) -> list[Node]:
        raw = self.ops[node].raw
        if not self._is_followed(node):
            return [node]
        if _is_loop(raw.op_type):
            argument = self._arguments.get((raw.callees[0], port))
            return [node] if argument is None else [argument, *self._result(raw.callees[-1], 0)]
        choice = self.operand(node, 0) if _BRANCH.fullmatch(raw.op_type) else []
        return choice + [giver for body in raw.callees for giver in self._result(body, port)]

    def _result(self, body: int, place: int) -> list[Node]:
        return [self._results[body, place]] if (body, place) in self._results else []

    def _is_handed_on(self, loop: Node, place: int) -> bool:
        body = self.ops[loop].raw.callees[0]
        givers = self._result(body, place)
        while len(givers) == 1 and self.type_of(givers[0]) == "Identity":
            givers = self.operand(givers[0], 0)
        return givers == [self._arguments.get((body, place))]


def flow_of(track: Track, graph_id: int | None) -> Flow | None:
    """None unless all of the graph was read."""
    if (Flow, graph_id) not in track.known:
        ops = graph_ops_of(track).get(graph_id, []) if graph_id is not None and graph_id in _whole_graphs(track) else []
        track.known[Flow, graph_id] = Flow(ops) if ops else None
    flow: Flow | None = track.known[Flow, graph_id]
    return flow


@once
def _whole_graphs(track: Track) -> set[int]:
    return {row.graph_id for row in track.rows("whole_graphs")}


def _is_loop(op_type: str) -> bool:
    return op_type.endswith("While")


def _reach(starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> set[Node]:
    pending = list(seen := set(starts))
    while pending:
        found = set(neighbours(pending.pop())) - seen
        seen |= found
        pending += found
    return seen

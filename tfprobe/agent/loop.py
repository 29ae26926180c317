from __future__ import annotations

import itertools

_ids = itertools.count()


class Loop:
    """What the agent remembers of one function called from one place."""

    def __init__(self) -> None:
        self.id = next(_ids)
        self.calls = 0
        self.warm_calls = 0
        self.busy_ns = 0
        self.last_start_ns = 0
        self.period_ns = 0
        self.graphs = 0
        self.session_graph_version: int | None = None
        self.session_graph_id: int | None = None

    def count_call(self, start_ns: int, end_ns: int, built_graph: bool) -> None:
        self.period_ns = start_ns - self.last_start_ns if self.warm_calls else end_ns - start_ns
        self.last_start_ns = start_ns
        self.calls += 1
        self.warm_calls = 0 if built_graph else self.warm_calls + 1
        self.busy_ns += 0 if built_graph else end_ns - start_ns

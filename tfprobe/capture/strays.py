"""Finds processes that run TensorFlow with no agent in them. A rule must not pass on steps that nobody saw."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from tfprobe.agent.spool import AGENT_MARK, SECOND, Spool

# A process is looked at once it has worked this long, and again each time that has doubled.
FIRST_LOOK_NS = SECOND // 4


class Strays:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._look_at_ns: dict[int, int] = {}

    def check(self, cpu_ns: Mapping[int, int]) -> None:
        """`cpu_ns` is each process's time since it was first watched."""
        self._look_at_ns = {pid: self._look_at_ns.get(pid, FIRST_LOOK_NS) for pid in cpu_ns}
        for pid, used_ns in cpu_ns.items():
            if used_ns >= self._look_at_ns[pid]:
                self._look_at_ns[pid] = 2 * used_ns
                if not self._spool.has_mark(AGENT_MARK.format(pid=pid)) and _has_tensorflow(pid):
                    causes = "it began before the trace, or with -I, -E, -S or another PYTHONPATH"
                    self._spool.notice("steps", f"process {pid} ran TensorFlow with no agent: {causes}")


def _has_tensorflow(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return b"libtensorflow" in Path(f"/proc/{pid}/maps").read_bytes()
    return False

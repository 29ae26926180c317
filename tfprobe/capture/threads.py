"""Per-thread CPU time, run-queue wait and context switches, from Linux's /proc."""

import os
import re
from typing import NamedTuple

from tfprobe.agent.spool import Spool
from tfprobe.capture.owners import ThreadOwners

_STATUS = re.compile(
    rb"Name:\t(.*?)\n.*\nvoluntary_ctxt_switches:\t(\d+)\nnonvoluntary_ctxt_switches:\t(\d+)", re.DOTALL
)


class _Totals(NamedTuple):
    cpu_ns: int = 0
    wait_ns: int = 0
    voluntary_switches: int = 0
    involuntary_switches: int = 0


class ThreadSampler:
    """Follows the threads of one process."""

    def __init__(self, spool: Spool, pid: int) -> None:
        self._spool, self._pid = spool, pid
        self._totals: dict[int, _Totals] = {}
        self._owners = ThreadOwners(spool, pid)

    def sample(self, start_ns: int, end_ns: int) -> tuple[int, set[int]]:
        """Record what each thread did since the last call. Returns their CPU time and the cores open to them."""
        tids = [int(name) for name in os.listdir(f"/proc/{self._pid}/task")]
        self._totals = {tid: self._totals.get(tid, _Totals()) for tid in tids}
        self._owners.identify(set(tids))
        cpu_ns, cores = 0, set()
        for tid, before in self._totals.items():
            try:
                on_core_ns, wait_ns, _ = map(int, self._read(tid, "schedstat").split())
                status = _STATUS.match(self._read(tid, "status")) if on_core_ns > before.cpu_ns else None
                if not status:
                    continue
                cores |= os.sched_getaffinity(tid)
            except (FileNotFoundError, ProcessLookupError):
                continue
            totals = self._totals[tid] = _Totals(on_core_ns, wait_ns, int(status[2]), int(status[3]))
            change = {name: new - old for name, new, old in zip(_Totals._fields, totals, before, strict=True)}
            name = status[1].decode(errors="replace")
            self._spool.add(
                "thread_samples", pid=self._pid, start_ns=start_ns, end_ns=end_ns, tid=tid, name=name, **change
            )
            cpu_ns += change["cpu_ns"]
        return cpu_ns, cores

    def _read(self, tid: int, name: str) -> bytes:
        with open(f"/proc/{self._pid}/task/{tid}/{name}", "rb", buffering=0) as file:
            return file.read()

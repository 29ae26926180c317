"""CPU time, run-queue wait and context switches: per thread from Linux's /proc, and elsewhere per process."""

import os
import re
from typing import Any, NamedTuple

import psutil

from tfprobe.agent.spool import SECOND, Spool
from tfprobe.capture.owners import ThreadOwners

_STATUS = re.compile(
    rb"Name:\t(.*?)\n.*\nvoluntary_ctxt_switches:\t(\d+)\nnonvoluntary_ctxt_switches:\t(\d+)", re.DOTALL
)


class _Totals(NamedTuple):
    cpu_ns: int = 0
    wait_ns: int = 0
    voluntary_switches: int = 0
    involuntary_switches: int = 0

    def since(self, before: "_Totals") -> dict[str, int]:
        return {name: new - old for name, new, old in zip(self._fields, self, before, strict=True)}


class ThreadSampler:
    """Follows the threads of one process."""

    def __init__(self, spool: Spool, pid: int) -> None:
        self._pid = pid
        self._totals: dict[int, _Totals] = {}
        self._owners = ThreadOwners(spool, pid)

    def read_changes(self) -> tuple[list[dict[str, Any]], set[int]]:
        """What each thread that ran did since the last call, and the cores open to them."""
        tids = [int(name) for name in os.listdir(f"/proc/{self._pid}/task")]
        self._totals = {tid: self._totals.get(tid, _Totals()) for tid in tids}
        self._owners.identify(set(tids))
        changes, cores = [], set()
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
            changes.append({"tid": tid, "name": status[1].decode(errors="replace"), **totals.since(before)})
        return changes, cores

    def _read(self, tid: int, name: str) -> bytes:
        with open(f"/proc/{self._pid}/task/{tid}/{name}", "rb", buffering=0) as file:
            return file.read()


class ProcessTimeSampler:
    """Credits all of a process's time to its main thread. Most systems show no more to a user other than root."""

    def __init__(self, process: psutil.Process) -> None:
        self._process, self._totals = process, _Totals()

    def read_changes(self) -> tuple[list[dict[str, Any]], set[int]]:
        times, before = self._process.cpu_times(), self._totals
        self._totals = _Totals(round((times.user + times.system) * SECOND), 0, *self._process.num_ctx_switches())
        change = {"tid": self._process.pid, "name": self._process.name(), **self._totals.since(before), "wait_ns": None}
        return [change] * (self._totals.cpu_ns > before.cpu_ns), set()

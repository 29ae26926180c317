"""Names a process that the kernel killed for memory. The kernel only counts such kills."""

from collections.abc import Mapping

import psutil

from tfprobe.agent.spool import SECOND, Spool
from tfprobe.capture.limits import Cgroups

# A large process takes a while to die.
MAX_DYING_NS = 3 * SECOND


class MemoryKills:
    """A kill is the program's if its largest process, which is the one that the kernel picks, ended just then."""

    def __init__(self, spool: Spool, root_pid: int) -> None:
        self._spool, self._root_pid = spool, root_pid
        self._cgroups = Cgroups.of(root_pid)
        self._count = self._cgroups.memory_kills()
        self._limit_bytes = self._cgroups.memory_limit_bytes()
        self._resident_bytes: Mapping[int, int] = {}
        # When the count rose, the largest process just before, and its size.
        self._suspects: list[tuple[int, int, int | None]] = []
        # Set by whoever can see the exit status, which rules a kill out.
        self.root_was_not_killed = False

    def check(self, resident_bytes: Mapping[int, int], cgroups: Cgroups) -> None:
        self._note_new_kills()
        # The root is judged at the end, when its status is known.
        self._record({*resident_bytes, self._root_pid})
        if resident_bytes and cgroups != self._cgroups:
            self._cgroups, self._count = cgroups, cgroups.memory_kills()
            self._limit_bytes = cgroups.memory_limit_bytes()
        self._resident_bytes = dict(resident_bytes) or self._resident_bytes

    def check_at_end(self) -> None:
        self._note_new_kills()
        alive = {pid for _, pid, _ in self._suspects if _holds_memory(pid)}
        self._record(alive | {self._root_pid} if self.root_was_not_killed else alive)

    def _note_new_kills(self) -> None:
        count = self._cgroups.memory_kills()
        if count > self._count:
            pid = max(self._resident_bytes, key=self._resident_bytes.__getitem__, default=self._root_pid)
            self._suspects.append((self._spool.now(), pid, self._resident_bytes.get(pid)))
        self._count = count

    def _record(self, alive: set[int]) -> None:
        for time_ns, pid, size in self._suspects:
            if pid not in alive:
                self._spool.add("memory_kills", pid=pid, time_ns=time_ns, rss_bytes=size, limit_bytes=self._limit_bytes)
        since_ns = self._spool.now() - MAX_DYING_NS
        self._suspects = [suspect for suspect in self._suspects if suspect[1] in alive and suspect[0] > since_ns]


def _holds_memory(pid: int) -> bool:
    try:
        return psutil.Process(pid).memory_info().rss > 0
    except psutil.Error:
        return False

"""Tells whose each thread is. The operating system gives most of them the process's name.

A sleeping thread's stack holds return addresses, and the first that lies in a known library names its pool.
"""

import os
import re
from pathlib import Path

from tfprobe.agent.spool import Spool

STACK_BYTES = 4096
MAX_THREADS_PER_SAMPLE = 64
_OWNERS = {
    "OpenBLAS": r"lib\w*openblas",
    "OpenMP": r"lib(g|i)?omp",
    "TensorFlow": r"tensorflow",
    "Python": r"^(lib)?python",
}
_CODE = re.compile(rb"^(\w+)-(\w+) r-xp .*/(.*)$", re.MULTILINE)


class ThreadOwners:
    """Follows the threads of one process."""

    def __init__(self, spool: Spool, pid: int) -> None:
        self._spool, self._pid = spool, pid
        self._known = {pid}
        self._code: list[tuple[range, str]] = []
        self._is_allowed = True

    def identify(self, tids: set[int]) -> None:
        self._known &= tids
        for tid in sorted(tids - self._known)[: MAX_THREADS_PER_SAMPLE * self._is_allowed]:
            try:
                self._identify(tid)
            except PermissionError:
                self._is_allowed = False
                self._spool.notice("the pools of threads", "permission to read their stacks was denied")
                return
            except OSError:
                self._known.add(tid)

    def _identify(self, tid: int) -> None:
        registers = Path(f"/proc/{self._pid}/task/{tid}/syscall").read_bytes().split()
        if registers == [b"running"]:
            return
        self._known.add(tid)
        with open(f"/proc/{self._pid}/mem", "rb", buffering=0) as memory:
            words = memoryview(os.pread(memory.fileno(), STACK_BYTES, int(registers[-2], 16))).cast("P").tolist()
        owner = self._owner(words)
        if not owner:
            self._code = self._read_code_ranges()
            owner = self._owner(words)
        if owner:
            self._spool.add("thread_owners", pid=self._pid, tid=tid, owner=owner)

    def _owner(self, words: list[int]) -> str | None:
        return next((owner for word in words for addresses, owner in self._code if word in addresses), None)

    def _read_code_ranges(self) -> list[tuple[range, str]]:
        return [
            (range(int(start, 16), int(end, 16)), owner)
            for start, end, file in _CODE.findall(Path(f"/proc/{self._pid}/maps").read_bytes())
            for owner, pattern in _OWNERS.items()
            if re.search(pattern, os.fsdecode(file))
        ]

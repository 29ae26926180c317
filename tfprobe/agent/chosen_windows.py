"""Op windows under --steps: the steps that the user chose, of each loop that gets that far, and no others."""

from __future__ import annotations

import os

from .loop import Loop
from .profiler import Profiler
from .spool import SECOND, Spool

MIN_IDLE_NS = 5 * SECOND
_SIGNAL = "some of --steps"


class ChosenWindows:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._first, self._end = spool.options["steps"]
        self.profiler = Profiler(spool, self.close)
        self.forget()

    def forget(self) -> None:
        self.profiler.forget()
        self._unfinished: set[Loop] = set()
        self._max_resident_bytes = self._idle_from_ns = 0
        self.is_open = False

    def at_step(self, loop: Loop) -> None:
        if loop.calls == self._first:
            self._open(loop)
        if loop in self._unfinished:
            # The first step also builds the graph, which can take any time.
            self._idle_from_ns = self._spool.now() + max(MIN_IDLE_NS, 5 * loop.period_ns) if loop.calls else 0
            if loop.calls >= self._end:
                self._unfinished.discard(loop)
                # Here and not in the background, so that no later step gets in.
                if not self._unfinished:
                    self.close()

    def take_without_steps(self) -> None:
        """The user asked for steps."""

    def _open(self, loop: Loop) -> None:
        with self.profiler.lock:
            if not self.is_open:
                self._max_resident_bytes = _resident_bytes() + self._spool.options["window_bytes"]
                self.is_open = self.profiler.open()
            if self.is_open:
                self._unfinished.add(loop)
            else:
                self._spool.notice(_SIGNAL, "TensorFlow's profiler was not free")

    def close_if_due(self) -> None:
        if _resident_bytes() > self._max_resident_bytes:
            self._spool.notice(_SIGNAL, "the window was cut short to spare memory; choose fewer steps")
            self.close()
        elif 0 < self._idle_from_ns < self._spool.now():
            self._spool.notice(_SIGNAL, "a loop ended or paused before the last of them")
            self.close()

    def close(self) -> None:
        with self.profiler.lock:
            if self.is_open:
                try:
                    self.profiler.close()
                finally:
                    self._unfinished.clear()
                    self.is_open = False


def _resident_bytes() -> int:
    """Zero where the system does not tell."""
    if not os.path.exists("/proc/self/statm"):
        return 0
    with open("/proc/self/statm", "rb") as sizes:
        return int(sizes.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

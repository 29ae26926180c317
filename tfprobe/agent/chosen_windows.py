"""Op windows under --steps: the steps that the user chose, in each phase's main loop, and no others."""

from __future__ import annotations

import os

from .loop import Loop
from .profiler import Profiler
from .spool import SECOND, Spool

MIN_IDLE_NS = 5 * SECOND
# A loop is a side loop, as validation is, of one that runs in between and has taken this many times as long.
SIDE_LOOP_RATIO = 2
_SIGNAL = "some of --steps"


class ChosenWindows:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._first, self._end = spool.options["steps"]
        self.profiler = Profiler(spool, self.close)
        self.forget()

    def forget(self) -> None:
        self.profiler.forget()
        self._loops: set[Loop] = set()
        self._done: set[Loop] = set()
        self._chosen: Loop | None = None
        self._max_resident_bytes = self._idle_from_ns = 0
        self.is_open = False

    def at_step(self, loop: Loop) -> None:
        self._loops.add(loop)
        chosen = self._chosen
        if loop.calls == self._first and not self._is_side_loop(loop):
            if chosen and chosen.last_start_ns < loop.first_start_ns:
                self._give_up("a loop ended before the last of them")
            self._chosen = self._chosen or loop
        elif chosen and loop in self._done and loop.busy_ns > SIDE_LOOP_RATIO * chosen.busy_ns:
            self._end_window()
        if loop is not self._chosen:
            return
        # The first step also builds the graph, which can take any time.
        self._idle_from_ns = self._spool.now() + max(MIN_IDLE_NS, 5 * loop.period_ns) if loop.calls else 0
        if loop.calls >= self._end:
            # Here and not in the background, so that no later step gets in.
            self._end_window()
        elif not self.is_open:
            self._open()

    def take_without_steps(self) -> None:
        """The user asked for steps."""

    def close_if_due(self) -> None:
        # The stepping thread may be exporting a whole window, which takes both memory and time.
        with self.profiler.lock:
            if self.is_open and _resident_bytes() > self._max_resident_bytes:
                self._give_up("the window was cut short to spare memory; choose fewer steps")
            elif self.is_open and 0 < self._idle_from_ns < self._spool.now():
                # If the loop goes on, so does its window.
                self._spool.notice(_SIGNAL, "a loop ended or paused before the last of them")
                self._export()

    def close(self) -> None:
        """For a fork, the program's own profiling or its exit. The window opens again at the next step."""
        if self.is_open:
            self._spool.notice(_SIGNAL, "the program forked, profiled itself or ended before the last of them")
        self._export()

    def _is_side_loop(self, loop: Loop) -> bool:
        if loop.kind in ("evaluate", "predict") and any(other.kind == "fit" for other in self._loops):
            return True
        between = (other for other in self._loops if other.last_start_ns > loop.first_start_ns > 0)
        return any(other.busy_ns > SIDE_LOOP_RATIO * loop.busy_ns for other in between)

    def _open(self) -> None:
        with self.profiler.lock:
            self._max_resident_bytes = _resident_bytes() + self._spool.options["window_bytes"]
            self.is_open = self.profiler.open()
        if not self.is_open:
            self._spool.notice(_SIGNAL, "TensorFlow's profiler was not free")

    def _give_up(self, reason: str) -> None:
        self._spool.notice(_SIGNAL, reason)
        self._end_window()

    def _end_window(self) -> None:
        self._done.update(filter(None, [self._chosen]))
        self._chosen = None
        self._export()

    def _export(self) -> None:
        with self.profiler.lock:
            if self.is_open:
                try:
                    self.profiler.close()
                finally:
                    self.is_open = False


def _resident_bytes() -> int:
    """Zero where the system does not tell."""
    if not os.path.exists("/proc/self/statm"):
        return 0
    with open("/proc/self/statm", "rb") as sizes:
        return int(sizes.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

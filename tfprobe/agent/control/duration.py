"""The agent's part in --duration and tune: says when a loop has run enough, and ends it between two steps."""

from __future__ import annotations

import sys

from ..clock.loop import Loop
from ..spool import SECOND, Spool
from ..unpatched import os

IMPORTING, STEPPING, ENOUGH = "importing", "stepping", "enough"
STOPPABLE, STOP = "stoppable-{pid}", "stop-{pid}"
WARM_UP_CALLS = 8
BLOCK_NS, BLOCKS, MAX_BLOCKS = SECOND // 2, 6, 16
LEAST_STEPS = 12
# The most that the middle four of the last blocks may differ.
AGREEMENT = 1.06


class Settling:
    """Tells when one loop of a trial has shown its step time."""

    def __init__(self, now_ns: int) -> None:
        self._since_ns, self._steps, self._all_steps = now_ns, -1, -1
        self._step_times: list[float] = []

    def is_known_at_step(self, now_ns: int) -> bool:
        self._steps += 1
        self._all_steps += 1
        if not self._steps or now_ns - self._since_ns < BLOCK_NS:
            return False
        self._step_times.append((now_ns - self._since_ns) / self._steps)
        self._since_ns, self._steps = now_ns, 0
        if len(self._step_times) < BLOCKS or self._all_steps < LEAST_STEPS:
            return False
        latest = sorted(self._step_times[-BLOCKS:])
        return latest[-2] <= AGREEMENT * latest[1] or len(self._step_times) >= MAX_BLOCKS


class Stopper:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._duration_ns = (spool.options["duration_seconds"] or 0) * SECOND
        self.is_trial = spool.options["trial"] is not None
        self._settlings: dict[Loop, Settling] = {}
        self._is_stepping = self._has_enough = self._is_asked = self._has_stopped = False

    def listen(self) -> None:
        self._is_asked = self._is_stepping and self._spool.has_mark(STOP.format(pid=os.getpid()))

    def at_step(self, loop: Loop) -> None:
        if not (self._duration_ns or self.is_trial) or loop.calls < WARM_UP_CALLS:
            return
        if not self._is_stepping:
            self._is_stepping = True
            if _is_main_thread():
                self._spool.mark(STOPPABLE.format(pid=os.getpid()))
            self._spool.mark(STEPPING)
        if not self._has_enough and self._has_run_enough(loop, self._spool.now()):
            self._has_enough = True
            self._spool.mark(ENOUGH)
        # Only once, so that the program's own clean-up can still run steps.
        if self._is_asked and not self._has_stopped and _is_main_thread():
            self._has_stopped = True
            raise SystemExit(0)

    def _has_run_enough(self, loop: Loop, now_ns: int) -> bool:
        """Per loop, since a few calls that prepare data can come long before the training."""
        if self.is_trial:
            settling = self._settlings.get(loop) or self._settlings.setdefault(loop, Settling(now_ns))
            return settling.is_known_at_step(now_ns)
        loop.warm_since_ns = loop.warm_since_ns or now_ns
        return bool(now_ns - loop.warm_since_ns >= self._duration_ns)


def _is_main_thread() -> bool:
    threading = sys.modules["threading"]
    return bool(threading.get_ident() == threading.main_thread().ident)

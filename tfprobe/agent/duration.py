"""The agent's part in --duration: it says when training has begun, and ends the program between two steps."""

from __future__ import annotations

import os
import sys

from .loop import Loop
from .spool import Spool

IMPORTING, STEPPING, STOPPABLE, STOP = "importing", "stepping", "stoppable-{pid}", "stop-{pid}"
WARM_UP_CALLS = 8


class Stopper:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._is_stepping = self._is_asked = self._has_stopped = False

    def listen(self) -> None:
        self._is_asked = self._is_stepping and self._spool.has_mark(STOP.format(pid=os.getpid()))

    def at_step(self, loop: Loop) -> None:
        if loop.calls < WARM_UP_CALLS:
            return
        if not self._is_stepping:
            self._is_stepping = True
            if _is_main_thread():
                self._spool.mark(STOPPABLE.format(pid=os.getpid()))
            self._spool.mark(STEPPING)
        # Only once, so that the program's own clean-up can still run steps.
        if self._is_asked and not self._has_stopped and _is_main_thread():
            self._has_stopped = True
            raise SystemExit(0)


def _is_main_thread() -> bool:
    threading = sys.modules["threading"]
    return bool(threading.get_ident() == threading.main_thread().ident)

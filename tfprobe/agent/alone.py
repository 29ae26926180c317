"""Keeps the program's other threads waiting while Python code of the agent's runs, by a long switch interval.

A thread asks for the GIL once it has waited for the interval of when it began, unless the GIL has changed hands since.
So one that began just before the interval grew still gets a turn, and must find the program's own interval in it.
"""

from __future__ import annotations

import _thread
import contextlib
import sys
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain, compress, cycle, takewhile
from operator import lt, setitem

from .atomic import Step, calling, collector_pause
from .hooks import substitute
from .interrupts import tolerating
from .spool import Spool
from .unpatched import time

MAX_SECONDS = 2
# Longer than that, and a value that no program chooses.
_LONG = 1e-6 * 2_500_017
# Python keeps whole microseconds, and rounds down.
_ROUNDING = 0.5e-6
# A few bytecodes take less than the first, and another thread's turn more. Under a debugger they too take more.
_UNBROKEN_SECONDS = [40e-6 * 1.5**attempt for attempt in range(20)]
_get, _set = sys.getswitchinterval, sys.setswitchinterval
_programs = [_get()]


def watch_switch_interval(spool: Spool) -> None:
    substitute(spool, sys, "getswitchinterval", lambda _: _programs_interval)


def restore_switch_interval() -> None:
    deque(_restoring(), 0)


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """For code that never lets go of the GIL, and ends within MAX_SECONDS. Others wait, as for a collection."""
    pause, resume = collector_pause()
    try:
        any(map(_attempt, _UNBROKEN_SECONDS))
        deque(pause, 0)
        yield
    finally:
        deque(chain(resume, _restoring(), calling(time.sleep, 0.001)), 0)


def _attempt(unbroken_seconds: float) -> bool:
    # A waiter needs as long to get a core, however short the program's interval.
    wait_seconds, handed_back = min(max(_programs_interval(), 0.005), 0.02), _thread.allocate_lock()
    handed_back.acquire()
    handing = chain(calling(_thread.start_new_thread, handed_back.release, ()), calling(handed_back.acquire))
    deadline: list[float] = []
    again = chain.from_iterable(compress([_lengthening()], map(lt, calling(time.perf_counter), deadline)))
    noting = map(deadline.append, _from_now(unbroken_seconds))
    waiting = chain(_lengthening(), _spinning(5 * wait_seconds), noting, _restoring())
    # No thread can be started as Python exits.
    with tolerating(RuntimeError):
        deque(chain(handing, waiting), 0)
        # Whoever has asked by now takes its turn here, and keeps the GIL no longer than it always does.
        deque(again, 0)
    deque(chain(waiting, again), 0)
    # One that began to wait in that very moment takes its turn in this loop.
    end = time.perf_counter() + 5 * wait_seconds
    while _get() == _LONG and time.perf_counter() < end:
        pass
    return _get() == _LONG


def _from_now(seconds: float) -> Step:
    return map(seconds.__add__, calling(time.perf_counter))


def _spinning(seconds: float) -> Step:
    return takewhile(bool, map(lt, iter(time.perf_counter, None), cycle(_from_now(seconds))))


def _programs_interval() -> float:
    deque(_noting_programs(), 0)
    return _programs[0]


def _noting_programs() -> Step:
    return map(partial(setitem, _programs, 0), filter(_LONG.__ne__, calling(_get)))


def _lengthening() -> Step:
    return chain(_noting_programs(), calling(_set, _LONG + _ROUNDING))


def _restoring() -> Step:
    return chain(_noting_programs(), map(_set, map(_ROUNDING.__add__, _programs)))

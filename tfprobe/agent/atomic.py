"""Ways to do things that no other thread, finalizer or exception can come between.

Python passes the GIL on only between bytecodes, or when a call lets go of it. So steps that are all C, chained by
iterators that are all C, run as one. They must start no collection, whose finalizers are the program's Python.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, compress, starmap
from typing import Any

from .unpatched import gc

Step = Iterator[Any]


def calling(function: Callable[..., Any], *args: Any) -> Step:
    return starmap(function, (args,))


def collector_pause() -> tuple[Step, Step]:
    """The steps that begin and end it."""
    was_on: list[bool] = []
    begin = chain(map(was_on.append, calling(gc.isenabled)), calling(gc.disable))
    return begin, starmap(gc.enable, compress([()], was_on))


def in_one_go(*steps: Step) -> None:
    pause, resume = collector_pause()
    try:
        deque(chain(pause, *steps, resume), 0)
    finally:
        deque(resume, 0)


def unless_busy(lock: Any, wait_seconds: float, action: Callable[[], None]) -> None:
    """No exception, wherever it lands, leaves the lock taken."""
    taken: list[bool] = []
    try:
        taken.extend(calling(lock.acquire, True, wait_seconds))
        if taken[0]:
            action()
    finally:
        if taken == [True]:
            lock.release()

"""Samples the live heap and TensorFlow's allocators from inside the process."""

from __future__ import annotations

import gc
import sys
import time
from collections import Counter

from . import libc
from .settings import initialised_context
from .spool import SECOND, Spool
from .user_code import NOWHERE, Site, user_site

# mallinfo2 walks every free chunk with malloc locked, so a fragmented heap is read less often.
MAX_HEAP_DUTY = 0.02


class MemorySampler:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._heap_due_ns = self._lines_due_ns = 0
        self._last_bytes: int | None = None
        self._growth: Counter[Site] = Counter()
        self._devices: list[str] | None = None

    def sample_heap(self, thread: int) -> None:
        now = self._spool.now()
        if now < self._heap_due_ns:
            return
        site, cpu_before = _running_line(thread), time.thread_time_ns()
        live_bytes = libc.live_heap_bytes()
        self._heap_due_ns = now + int((time.thread_time_ns() - cpu_before) / MAX_HEAP_DUTY)
        self._spool.add("heap_samples", time_ns=now, live_bytes=live_bytes)
        self._growth[site] += live_bytes - (self._last_bytes or live_bytes)
        self._last_bytes = live_bytes
        if now >= self._lines_due_ns:
            self._lines_due_ns = now + SECOND
            for (file, line), growth in self._growth.items():
                if file and growth:
                    self._spool.add("heap_lines", time_ns=now, file=file, line=line, growth_bytes=growth)
            self._growth.clear()

    def skip_heap_change(self) -> None:
        """What changed since the last sample was tfprobe's doing, and is credited to no line."""
        self._last_bytes = None

    def sample_allocators(self) -> None:
        context = initialised_context()
        if not context:
            return
        if self._devices is None:
            self._devices = [device.name.rpartition("device:")[2] for device in context.list_logical_devices()]
        for device in tuple(self._devices):
            try:
                info = context.get_memory_info(device)
            except ValueError:
                self._devices.remove(device)
                continue
            self._spool.add(
                "allocator_samples",
                time_ns=self._spool.now(),
                device=device,
                current_bytes=info["current"],
                peak_bytes=info["peak"],
            )


def _running_line(thread: int) -> Site:
    # Before Python 3.12 a collection can start inside _current_frames() and deadlock on the lock that it holds.
    pause_collector = sys.version_info < (3, 12) and gc.isenabled()
    if pause_collector:
        gc.disable()
    try:
        frame = sys._current_frames().get(thread)
    finally:
        if pause_collector:
            gc.enable()
    return user_site(frame) if frame else NOWHERE

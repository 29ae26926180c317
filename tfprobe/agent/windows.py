"""Op windows: short profiler sessions that open and close on step boundaries, under a size budget."""

from __future__ import annotations

import _thread
import glob
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import libc
from .hooks import tf_module, watch
from .loop import Loop
from .spool import SECOND, Spool

# About 100,000 events. The profiler has no bound of its own, so a window's length is set from the last one's rate.
BUDGET_BYTES = 4_000_000
MAX_WINDOWS = 24
MAX_RETAKES = 2
MAX_STEPS = 20
WARM_CALLS = 2
# Once there is a window, another loop gets its own only if it has taken this share of the run.
MIN_LOOP_SHARE = 0.25


@dataclass
class _Plan:
    """A loop's next window. The first is a single step, or part of one, that measures the event rate."""

    due_ns: int = 0
    length_ns: int = 0
    cut_after_ns: int = SECOND // 4


@dataclass
class _Window:
    session: Any
    folder: str
    loop: Loop
    plan: _Plan
    requested_ns: int
    start_ns: int
    steps: int = 0
    is_complete: bool = False


class Windows:
    def __init__(self, spool: Spool, wake_exporter: Callable[[], None]) -> None:
        self._spool = spool
        self._wake_exporter = wake_exporter
        self._new_session: Callable[[], Any] | None = None
        self.forget()

    def forget(self) -> None:
        self._lock = _thread.RLock()
        self._window: _Window | None = None
        self._plans: dict[Loop, _Plan] = {}
        self._taken = self._retakes = 0
        self._first_step_ns = self._rest_until_ns = 0

    @property
    def is_open(self) -> bool:
        return self._window is not None

    def watch_tensorflow(self) -> None:
        """A process has one profiler, and a clash breaks it for good, so the program's own use comes first."""
        profiler = tf_module("profiler.internal._pywrap_profiler")
        new_session = profiler.ProfilerSession
        watch(self._spool, "op windows", profiler, "ProfilerSession", lambda *_: self._give_way())
        watch(self._spool, "op windows", profiler, "start_server", lambda *_: self.stop("a profiler server runs"))
        self._new_session = new_session

    def _give_way(self) -> None:
        with self._lock:
            self.close()
            self._rest_until_ns = self._spool.now() + SECOND

    def stop(self, reason: str | None = None) -> None:
        with self._lock:
            self._new_session = None
            self.close()
        if reason:
            self._spool.notice("further op windows", reason)

    def at_step(self, loop: Loop) -> None:
        window, now = self._window, self._spool.now()
        self._first_step_ns = self._first_step_ns or now
        if window:
            if window.loop is loop and not window.is_complete:
                window.steps += 1
                if window.steps >= MAX_STEPS or now + loop.period_ns - window.start_ns >= window.plan.length_ns:
                    window.is_complete = True
                    loop.window_period_ns, loop.slow_calls = (now - window.start_ns) // window.steps, 0
                    self._wake_exporter()
        elif self._new_session and loop.warm_calls >= WARM_CALLS and now >= self._rest_until_ns:
            plan = self._plans.get(loop)
            if plan is None and (not self._taken or loop.busy_ns >= MIN_LOOP_SHARE * (now - self._first_step_ns)):
                plan = _Plan()
            if plan and loop.has_slowed and self._retakes < MAX_RETAKES:
                self._retakes += 1
                self._open(loop, plan)
            elif plan and now >= plan.due_ns:
                self._open(loop, plan)

    def take_without_steps(self) -> None:
        """Eager code with no gradient has no step boundaries, so its one window is cut by the clock."""
        if self._new_session and not self._taken:
            self._open(Loop(), _Plan(cut_after_ns=SECOND // 10))

    def _open(self, loop: Loop, plan: _Plan) -> None:
        with self._lock:
            loop.window_period_ns = 0
            new_session = self._new_session
            if self._window or not new_session or tf_module("profiler.profiler_v2")._profiler is not None:
                return
            # Stays off unless the session starts.
            self._new_session = None
            self._taken += 1
            name = f"window-{os.getpid()}-{self._taken}"
            folder, now = os.path.join(self._spool.folder, name), self._spool.now()
            self._spool.add("opened_windows", name=name, start_ns=now, ahead_of_wall_ns=now - time.time_ns())
            session = new_session()
            session.start(folder, {})
            self._window = _Window(session, folder, loop, plan, requested_ns=now, start_ns=self._spool.now())
            if self._taken < MAX_WINDOWS:
                self._new_session = new_session

    def close_if_due(self) -> None:
        window = self._window
        if window and (window.is_complete or self._spool.now() - window.start_ns >= window.plan.cut_after_ns):
            self.close()

    def close(self) -> None:
        with self._lock:
            window = self._window
            if not window:
                return
            stop_ns = self._spool.now()
            try:
                window.session.export_to_tb()
                self._plans[window.loop] = self._next_plan(window, stop_ns - window.start_ns)
            except Exception:
                self._new_session = None
                raise
            finally:
                window.session = None
                libc.release_free_heap()
                end_ns = self._spool.now()
                self._spool.add("overheads", kind="window", start_ns=window.requested_ns, end_ns=end_ns)
                self._rest_until_ns = end_ns + 2 * (end_ns - stop_ns)
                self._window = None

    def _next_plan(self, last: _Window, length_ns: int) -> _Plan:
        files = glob.glob(os.path.join(glob.escape(last.folder), "**", "*.xplane.pb"), recursive=True)
        size = max(sum(map(os.path.getsize, files)), 1)
        affordable_ns = length_ns * BUDGET_BYTES // size
        wanted_ns = max(SECOND, 2 * last.loop.period_ns)
        # A step that was cut short may hold far denser parts than were seen, so the allowance grows by stages.
        cut_after_ns = min(2 * affordable_ns, 2 * wanted_ns, 2 * wanted_ns if last.is_complete else 8 * length_ns)
        saw_too_little = not last.plan.length_ns or (not last.is_complete and length_ns < last.loop.period_ns)
        now = self._spool.now()
        pause_ns = max(60 * SECOND, 8 * (now - self._first_step_ns))
        return _Plan(
            due_ns=now if saw_too_little and size < BUDGET_BYTES / 2 else now + pause_ns,
            length_ns=min(affordable_ns, SECOND),
            cut_after_ns=cut_after_ns,
        )

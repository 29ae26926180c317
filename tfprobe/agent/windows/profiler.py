"""TensorFlow's profiler. A process has one, and a clash breaks it for good, so the program's own use comes first."""

from __future__ import annotations

import _thread
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import libc
from ..atomic import calling
from ..clock.spans import Spans
from ..hooks import tf_object, watch
from ..interrupts import is_programs
from ..plain import scalar
from ..spool import SECOND, Spool
from ..unpatched import io, os, time
from .quiet import quietly
from .room import discard, has_room, keep_if_room, shutil, traces_under
from .sizes import event_bytes

MAX_WINDOWS = 24
MAX_PROGRAM_PROFILES = 24
MAX_PROGRAM_PROFILE_BYTES = 300_000_000
_PROGRAMS = "a profile that the program took"


@dataclass
class _Session:
    folder: str
    requested_ns: int
    handle: Any = None
    logdir: str = ""
    programs_handle: weakref.ref[Any] | None = None


class Profiler:
    def __init__(self, spool: Spool, spans: Spans, give_way: Callable[[], None]) -> None:
        self._spool, self._spans, self._give_way = spool, spans, give_way
        self._is_allowed = False
        # Guards the schedule too. Take it by `with`, and not in a generator, which an exception can leave suspended.
        self.lock: Any = _thread.RLock()
        self.forget()

    def forget(self) -> None:
        if hasattr(os, "fork"):
            self.lock._at_fork_reinit()
        self.is_exporting = False
        self.taken = self._program_profiles = self.rest_until_ns = 0
        self._own: _Session | None = None
        self._programs: _Session | None = None
        # Its own last session, until the end of that has been recorded.
        self._unsettled: _Session | None = None

    @property
    def is_recording(self) -> bool:
        return bool(self._own or self._programs)

    @property
    def is_open(self) -> bool:
        return self._own is not None

    @property
    def is_used_up(self) -> bool:
        return self.taken >= MAX_WINDOWS

    def wait_for_export(self) -> None:
        with self._spans.own_work(), self.lock:
            pass

    def hold_for_fork(self) -> None:
        """No other thread may open a window before the fork, after which the lock must be released."""
        self.lock.acquire()
        self._give_way()

    def watch_tensorflow(self) -> None:
        watch(self._spool, "op windows", sys.modules["os"], "dup2", self._moves_descriptor, always=True)
        module = tf_object("profiler.internal._pywrap_profiler")
        self._new_session = sessions = module.ProfilerSession
        self._start, self._export = sessions.start, sessions.export_to_tb
        watch(self._spool, "op windows", sessions, "start", self._program_starts, always=True)
        watch(self._spool, _PROGRAMS, sessions, "export_to_tb", lambda *_: time.time(), self._program_exported)
        watch(self._spool, "op windows", module, "start_server", self._server_starts, always=True)
        self._is_allowed = sessions.start is not self._start

    def open(self) -> bool:
        """Call with the lock held."""
        self.note_dropped_session()
        is_in_use = self.is_recording or tf_object("profiler.profiler_v2")._profiler is not None
        if self.is_used_up:
            self._spool.notice("further op windows", f"only {MAX_WINDOWS} are taken in a process")
        if is_in_use or not self._is_allowed or self.is_used_up:
            return False
        self.taken += 1
        session = self._unsettled = self._new(f"window-{os.getpid()}-{self._spool.first_id + self.taken}")
        try:
            self._announce(session)
            quietly(self._spool.folder, lambda: self._begin(session))
            self._own = session
        except Exception as error:
            self._is_allowed = is_programs(error)
            raise
        finally:
            self.settle()
        return True

    def settle(self) -> None:
        """Call with the lock held. A window with no end would make the rest of the run count as overhead."""
        session = self._unsettled
        if session and session is not self._own:
            session.handle = None
            self._record_cost(session)
            self._unsettled, self.is_exporting = None, False

    def close(self, needs_eager_ops: bool = False) -> int:
        """Call with the lock held. Returns the size of the window's events, or 0 if it lacks what it needs."""
        session, stop_ns = self._own, self._spool.now()
        assert session
        try:
            self.is_exporting = True
            quietly(self._spool.folder, lambda: self._export(session.handle))
        except Exception as error:
            self._is_allowed &= is_programs(error)
            raise
        finally:
            session.handle = self._own = None
            libc.release_free_heap()
            self.settle()
            end_ns = self._spool.now()
            self.rest_until_ns = end_ns + 2 * (end_ns - stop_ns)
        traces = traces_under(session.folder)
        if needs_eager_ops and not any(map(_has_eager_ops, traces)):
            discard(session.folder)
            return 0
        size = sum(map(event_bytes, traces))
        keep_if_room(self._spool, session.folder)
        return size

    def stop(self) -> None:
        with self._spans.own_work(), self.lock:
            self._give_way()
            self.note_dropped_session()
            self._is_allowed = False

    def note_dropped_session(self) -> None:
        """stop(save=False) ends the program's session just by dropping it."""
        session = self._programs
        if session and session.programs_handle and not _is_alive(session.programs_handle):
            self._program_ended(session)

    def _new(self, name: str) -> _Session:
        return _Session(os.path.join(self._spool.folder, name), self._spool.now())

    def _begin(self, session: _Session) -> None:
        session.handle = self._new_session()
        self._start(session.handle, session.folder, {})

    def _announce(self, session: _Session) -> None:
        name, ahead_ns = os.path.basename(session.folder), self._spool.now() - time.time_ns()
        self._spool.add("opened_windows", name=name, start_ns=session.requested_ns, ahead_of_wall_ns=ahead_ns)

    def _record_cost(self, session: _Session) -> int:
        now = self._spool.now()
        self._spool.add("overheads", kind="window", start_ns=session.requested_ns, end_ns=now)
        return now

    def _moves_descriptor(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """Waits until what `quietly` holds has gone to the stderr of before."""
        if scalar(args[1] if len(args) > 1 else kwargs.get("fd2")) == 2:
            self.wait_for_export()

    def _server_starts(self, *_: Any) -> None:
        self.stop()
        self._spool.notice("further op windows", "the program runs a profiler server")

    def _program_starts(self, args: tuple[Any, ...], _: dict[str, Any]) -> None:
        with self._spans.own_work(), self.lock:
            try:
                self._give_way()
            finally:
                self.note_dropped_session()
                self._program_profiles += 1
                number = self._spool.first_id + self._program_profiles
                session = self._programs = self._new(f"program-{os.getpid()}-{number}")
                self._announce(session)
                session.programs_handle = weakref.ref(args[0])
        session.logdir = os.fsdecode(args[1]) if isinstance(args[1], (str, bytes)) else ""

    def _program_ended(self, session: _Session) -> None:
        if self._programs is session:
            self._programs = None
            self.rest_until_ns = self._record_cost(session) + SECOND

    def _program_exported(self, export_began: float) -> None:
        session = self._programs
        if not session:
            return
        # File times are coarser than the clock.
        traces = traces_under(os.path.join(session.logdir, "plugins", "profile"))
        files = [file for file, status in traces.items() if status.st_mtime >= export_began - 1]
        newest = max(files, key=lambda file: traces[file].st_mtime, default=None)
        if not newest:
            self._spool.notice(_PROGRAMS, "it failed, or was not written to a local folder")
        elif self._program_profiles > MAX_PROGRAM_PROFILES or os.path.getsize(newest) > MAX_PROGRAM_PROFILE_BYTES:
            limits = f"{MAX_PROGRAM_PROFILES} profiles of up to {MAX_PROGRAM_PROFILE_BYTES // 10**6} MB"
            self._spool.notice(_PROGRAMS, f"only {limits} are kept; use tfprobe import for the rest")
        elif has_room(self._spool, _PROGRAMS, os.path.getsize(newest)):
            os.mkdir(session.folder)
            shutil.copyfile(newest, os.path.join(session.folder, os.path.basename(newest)))
        self._program_ended(session)


def _has_eager_ops(trace: str) -> bool:
    with io.open(trace, "rb") as file:
        return b"EagerKernelExecute" in file.read()


def _is_alive(reference: weakref.ref[Any]) -> bool:
    """Without holding it for a moment, during which the program could drop it and fail to start the next."""
    return type(None) not in map(type, calling(reference))

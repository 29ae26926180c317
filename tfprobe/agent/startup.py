"""What runs before the program's first line. Little is imported until the program imports TensorFlow."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import atexit
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from . import signals
from .cadence import NEWS_MARK
from .clock.imports import watch_imports
from .clock.spans import Spans
from .control.duration import IMPORTING
from .control.under_scalene import SCALENE_VARIABLE, FrameworkBlocker
from .facts.settings import Settings
from .frameworks import ImportWatcher
from .hooks import guarded, substitute, unwatch, watch
from .interrupts import is_programs, tolerating
from .older_pythons import named_threads
from .search_path import watch_search_path
from .spool import FOLDER_VARIABLE, SECOND, Spool, describe
from .unpatched import os

if TYPE_CHECKING:
    from .recorder import Recorder
    from .witness.witness import Witness

# Has a byte for each child of that parent that ended soon, without TensorFlow. sitecustomize reads it.
BRIEF_MARK = "brief-{parent}"


def start() -> None:
    # A process that outlives the capture still hands the variable to its children.
    with tolerating(OSError, KeyError):
        spool = Spool(os.environ[FOLDER_VARIABLE], began_with_process=True)
        # A launcher can pass it to other machines, whose clocks and pids mean nothing here.
        if __import__("_socket").gethostname() == spool.options["host"]:
            Agent(spool).start()


class Agent:
    def __init__(self, spool: Spool) -> None:
        self._spool, self._spans, self._settings = spool, Spans(spool), Settings(spool)
        self._recorder: Recorder | None = None
        self._witness: Witness | None = None
        # A timed run of fix has the witness alone.
        self._is_recorded = spool.options["trial"] is None or not spool.options.get("check")
        self._threads: set[tuple[str, int]] = set()
        self._pid, self._began_ns = os.getpid(), spool.now()
        on_tensorflow = guarded(spool, "TensorFlow", self._watch_tensorflow)
        on_keras = guarded(spool, "Keras", self._watch_keras)
        self._imports = ImportWatcher(
            spool,
            guarded(spool, "--duration", self._importing),
            {"tensorflow": on_tensorflow, "keras": on_keras, "tf_keras": on_keras},
        )

    def start(self) -> None:
        try:
            with self._spans.own_work():
                self._install()
        except Exception as error:
            if is_programs(error):
                raise
            self._spool.turn_off(describe(error))

    def stop(self, error: BaseException | None) -> None:
        """Leaves the process as it was, but for handlers at fork, which cannot be removed and do nothing."""
        guarded(self._spool, "the last steps", self._stop, always=True)(error)

    def _stop(self, error: BaseException | None) -> None:
        try:
            if self._recorder:
                self._recorder.stop(error)
            self._spool.flush()
        finally:
            self._spool.working = False
            atexit.unregister(self._at_exit)
            unwatch(self._spool)
            signals.stop_relaying()

    def _install(self) -> None:
        spool = self._spool
        substitute(spool, _signal, "signal", lambda _: signals.install)
        substitute(spool, _signal, "getsignal", lambda _: signals.installed)
        signals.relay_installed()
        if SCALENE_VARIABLE in os.environ:
            sys.meta_path.insert(0, FrameworkBlocker())
        self._show_to_supervisor()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=signals.held.clear)
            os.register_at_fork(after_in_child=signals.unraisable(self._in_forked_child))
        if spool.options["trial"]:
            from .control.overrides import hold_variables

            hold_variables(spool, spool.options["trial"])
        if spool.options.get("check"):
            from .witness.witness import Witness

            self._witness = Witness(spool)
            self._witness.start()
        guarded(spool, "settings", self._settings.watch_python)()
        guarded(spool, "import times", watch_imports)(spool, self._spans)
        watch_search_path(spool)
        spool.before_flush["thread_names"] = guarded(spool, "Python stacks of threads", self._record_threads)
        atexit.register(self._at_exit)
        # These run no exit hook. Forked workers end by the first.
        watch(spool, "the last steps", sys.modules["os"], "_exit", self._end)
        watch(spool, "the last steps", sys.modules["os"], "execv", lambda *_: spool.flush())
        self._imports.start()
        spool.flush()

    def _in_forked_child(self) -> None:
        self._spool.forget()
        self._spans.forget()
        if self._witness:
            self._witness.in_forked_child()
        self._show_to_supervisor()

    def _record_threads(self, _: bool) -> None:
        known, self._threads = self._threads, named_threads()
        for name, tid in self._threads - known:
            self._spool.add("thread_names", name=name, tid=tid)

    def _end(self, *_: Any) -> None:
        if self._witness:
            self._witness.finish()
        self._spans.end()
        self._spool.flush()
        if not self._recorder and os.getpid() == self._pid and self._spool.now() - self._began_ns < SECOND:
            self._spool.mark(BRIEF_MARK.format(parent=os.getppid()))

    def _at_exit(self) -> None:
        guarded(self._spool, "the last steps", self._end)()
        # Python is about to empty the modules that the hooks live in.
        unwatch(self._spool)

    def _importing(self) -> None:
        self._spool.mark(IMPORTING)
        if self._witness:
            self._witness.importing()

    def _watch_tensorflow(self, tf: ModuleType) -> None:
        with self._spans.own_work():
            for watcher in self._watchers():
                watcher.watch_tensorflow(tf)

    def _watch_keras(self, keras: ModuleType) -> None:
        with self._spans.own_work():
            for watcher in self._watchers():
                watcher.watch_keras(keras)

    def _watchers(self) -> list[Witness | Recorder]:
        if self._is_recorded and not self._recorder:
            from .recorder import Recorder

            self._recorder = Recorder(self._spool, self._spans, self._settings)
        return [one for one in (self._witness, self._recorder) if one]

    def _show_to_supervisor(self) -> None:
        # If this fails, so will the next flush, which says why.
        with tolerating(OSError):
            if self._spool.working:
                self._spool.enrol()
                self._spool.mark(NEWS_MARK)
        guarded(self._spool, "Python stacks", self._allow_stack_sampling)()

    def _allow_stack_sampling(self) -> None:
        if os.path.exists("/proc/sys/kernel/yama/ptrace_scope"):
            from . import libc

            libc.allow_tracing_by(self._spool.options["supervisor_pid"])

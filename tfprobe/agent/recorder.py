"""Ties the signals together once the program has imported TensorFlow, and runs the agent's one thread."""

from __future__ import annotations

import _thread
import atexit
import contextlib
import os
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .hooks import guarded
from .loop import Loop
from .memory import MemorySampler
from .rnn import RnnLayers
from .settings import Settings
from .spool import SECOND, Spool
from .steps import StepClock
from .windows import Windows

SAMPLE_SECONDS = 0.05
FLUSH_NS = SECOND // 2


class Recorder:
    def __init__(self, spool: Spool, settings: Settings) -> None:
        self._spool, self._settings = spool, settings
        self._windows = Windows(spool, lambda: self._wake.set())
        self._at_step = guarded(spool, "op windows", self._windows.at_step)
        self._steps = StepClock(spool, self._before_call, guarded(spool, "devices", settings.record_runtime))
        self._rnn_layers = RnnLayers(spool)
        self._is_exiting = False
        self._forget_thread()

    def watch_tensorflow(self, tf: ModuleType) -> None:
        self._attempt("settings", self._settings.watch_tensorflow, tf)
        self._attempt("steps", self._steps.watch_tensorflow)
        self._attempt("op windows", self._windows.watch_tensorflow)
        if hasattr(os, "register_at_fork"):
            # A child would inherit an open session that no thread of its own will ever close.
            os.register_at_fork(before=self._close_window, after_in_child=self._in_forked_child)
        atexit.register(self._finish)
        self._start_thread()

    def watch_keras(self, keras: ModuleType) -> None:
        self._attempt("settings", self._settings.record_package, keras)
        if keras.backend.backend() == "tensorflow":
            self._attempt("steps", self._steps.watch_keras, keras)
            self._attempt("RNN layers", self._rnn_layers.watch_keras, keras)

    def _attempt(self, signal: str, action: Callable[..., Any], *args: Any) -> None:
        guarded(self._spool, signal, action)(*args)

    def _before_call(self, loop: Loop) -> None:
        if not self._has_thread:
            # A forked child gets its thread only if it trains: most only load data.
            self._settings.record_inherited()
            self._start_thread()
        self._at_step(loop)

    def _in_forked_child(self) -> None:
        self._steps.forget()
        self._windows.forget()
        self._forget_thread()

    def _forget_thread(self) -> None:
        self._has_thread = False
        self._wake = threading.Event()
        self._sampling = threading.Lock()

    def _start_thread(self) -> None:
        self._has_thread = True
        # Not a threading.Thread, which a program that joins all threads would wait on for ever.
        _thread.start_new_thread(self._run, ())

    def _run(self) -> None:
        with contextlib.suppress(OSError), open("/proc/thread-self/comm", "w") as name:
            name.write("tfprobe")
        memory, flush_due_ns = MemorySampler(self._spool), 0
        while self._spool.working:
            self._wake.wait(SAMPLE_SECONDS)
            self._wake.clear()
            with self._sampling:
                if self._is_exiting:
                    return
                if self._windows.is_open:
                    self._attempt("op windows", self._windows.close_if_due)
                    memory.skip_heap_change()
                else:
                    self._attempt("live heap", memory.sample_heap, self._steps.stepping_thread)
                self._attempt("allocator stats", memory.sample_allocators)
                if self._spool.now() >= flush_due_ns:
                    flush_due_ns = self._spool.now() + FLUSH_NS
                    self._attempt("some samples", self._spool.flush)
        self._close_window()

    def _close_window(self) -> None:
        try:
            self._windows.close()
        except Exception as error:
            self._spool.notice("op windows", f"{type(error).__name__}: {error}")

    def _finish(self) -> None:
        # Waits for the thread: an export still running when Python exits aborts the process.
        with self._sampling:
            self._is_exiting = True
            self._close_window()
            self._attempt("op windows", self._windows.stop)
            self._attempt("some samples", self._spool.flush)

"""Ties the signals together once the program has imported TensorFlow, and runs the agent's one thread."""

from __future__ import annotations

import _thread
import atexit
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import collector
from .alone import restore_switch_interval, watch_switch_interval
from .cadence import NEWS_MARK
from .clock.activity import ActivitySampler
from .clock.loop import Loop
from .clock.phases import Phases
from .clock.spans import SAMPLES, Spans
from .clock.steps import StepClock
from .control.duration import Stopper
from .control.overrides import hold_pools
from .facts.compiling import Compiling
from .facts.components import Components
from .facts.inputs import GivenArrays
from .facts.origins import Origins
from .facts.pipelines import Pipelines
from .facts.plans import Plans
from .facts.rnn import RnnLayers
from .facts.settings import Settings, initialised_context
from .facts.training import Training
from .facts.traits import Traits
from .hooks import guarded, watch
from .interrupts import tolerating
from .job import worker_of
from .memory.census import record_exhaustion, take_census
from .memory.sampler import GrowthWatch, MemorySampler
from .memory.tapes import Tapes
from .paths import CallPaths
from .signals import unraisable
from .spool import SECOND, Spool, describe
from .unpatched import io, os
from .user_code import NOWHERE, Site, outward
from .windows.policies import ByStepNumber, ByTime, Chosen, Never
from .windows.profiler import Profiler
from .windows.schedule import Windows

FLUSH_NS = SECOND // 2
# After its first calls, a quick loop is asked only this often whether a window, a census or its end is due.
CLOSELY_WATCHED_CALLS, LOOP_REST_NS, STEADY_REST_NS = 100, SECOND // 20, SECOND // 5


class Recorder:
    _alarm: _thread.LockType
    _growth: GrowthWatch | None
    _memory: MemorySampler
    _stopper: Stopper

    def __init__(self, spool: Spool, spans: Spans, settings: Settings) -> None:
        self._spool, self._spans, self._settings = spool, spans, settings
        self._profiler = profiler = Profiler(spool, spans, lambda: self._windows.close())
        policy = Never if not spool.options["op_windows"] else Chosen if spool.options["steps"] else ByTime
        self._windows: Windows = Windows(spool, spans, profiler, policy(spool))
        self._close_window = guarded(spool, "op windows", self._windows.close, always=True)
        self._at_step = guarded(spool, "op windows", self._windows.at_step)
        self._training, self._paths = Training(spool), CallPaths(spool)
        self._components = Components(spool, self._paths)
        self._compiling = Compiling(spool, settings, self._components)
        self._traits = Traits(spool, settings)
        self._origins = Origins(spool, self._components, self._paths)
        self._tapes = Tapes(spool)
        self._steps = StepClock(
            spool, spans, profiler, self._origins, self._tapes, self._before_call, self._after_first_call
        )
        self._activity = ActivitySampler(spool, spans, self._paths, self._components.callback_methods)
        spool.after_interrupt.append(self._steps.abandon_call)
        self._phases = Phases(spool, spans)
        self._rnn_layers = RnnLayers(spool)
        self._is_exiting = False
        self._forget_thread()

    def watch_tensorflow(self, tf: ModuleType) -> None:
        self._attempt("settings", self._settings.watch_tensorflow, tf)
        if held := self._spool.options["trial"]:
            self._attempt("the trial's thread pools", hold_pools, self._spool, held)
        self._attempt("steps", self._steps.watch_tensorflow)
        self._attempt("phases", self._phases.watch_tensorflow)
        self._attempt("layers of ops", self._origins.watch_tensorflow)
        self._attempt("gradient tapes", self._tapes.watch_tensorflow)
        self._attempt("op windows", self._profiler.watch_tensorflow)
        self._attempt("input pipelines", Pipelines(self._spool).watch_tensorflow)
        self._attempt("batch sizes", self._training.watch_tensorflow)
        if hasattr(os, "register_at_fork"):
            self._watch_forks()
        collector.watch_thresholds(self._spool)
        watch_switch_interval(self._spool)
        atexit.register(self._at_exit)
        self._start_thread()

    def _watch_forks(self) -> None:
        """A child would inherit an open session that no thread of its own will ever close."""
        # Ahead of the handlers at fork, where what the program raised during the export would be lost.
        for fork in ("fork", "forkpty"):
            watch(self._spool, "op windows", sys.modules["os"], fork, lambda *_: self._close_window(), always=True)
        os.register_at_fork(
            before=unraisable(guarded(self._spool, "op windows", self._profiler.hold_for_fork, always=True)),
            after_in_parent=self._profiler.lock.release,
            after_in_child=unraisable(self._in_forked_child),
        )

    def watch_keras(self, keras: ModuleType) -> None:
        self._attempt("settings", self._settings.record_package, keras)
        if keras.backend.backend() == "tensorflow":
            self._attempt("steps", self._steps.watch_keras, keras)
            self._attempt("phases", self._phases.watch_keras, keras)
            self._attempt("RNN layers", self._rnn_layers.watch_keras, keras)
            self._attempt("lines of layers", self._components.watch_keras, keras)
            self._attempt("Keras' settings", self._compiling.watch_keras, keras)
            self._attempt("Keras' settings", self._traits.watch_keras, keras)
            self._attempt("metrics", self._training.watch_keras, keras)
            self._attempt("planned epochs", Plans(self._spool).watch_keras, keras)
            self._attempt("the steps' inputs", GivenArrays(self._spool).watch_keras, keras)
        else:
            self._settings.record("python", "keras_backend", keras.backend.backend())

    def _attempt(self, signal: str, action: Callable[..., Any], *args: Any) -> Any:
        return guarded(self._spool, signal, action)(*args)

    def _before_call(self, loop: Loop) -> None:
        if not self._has_thread:
            # A forked child gets its thread only if it trains: most only load data.
            self._settings.record_inherited()
            self._start_thread()
        if not loop.calls:
            self._attempt("the worker's rank", self._note_job)
        is_growing = self._growth and self._growth.wants_census
        if (is_growing or self._memory.has_new_peak) and not self._windows.is_open:
            self._take_census(self._growth if is_growing else None)
        self._stopper.at_step(loop)
        was_open = self._windows.is_open
        self._at_step(loop)
        if self._windows.is_open and not was_open:
            # It may have to be cut soon.
            with tolerating(RuntimeError):
                self._alarm.release()
        if loop.calls >= CLOSELY_WATCHED_CALLS and not self._windows.policy.COUNTS_STEPS and not self._stopper.is_trial:
            loop.rest_until_ns = self._spool.now() + (STEADY_REST_NS if loop.gap else LOOP_REST_NS)

    def _take_census(self, growth: GrowthWatch | None) -> None:
        self._memory.has_new_peak, start_ns = False, self._spool.now()
        try:
            with self._spans.own_work():
                self._attempt("holders of memory", take_census, self._spool, outward(sys._getframe()))
        finally:
            if growth:
                growth.census_taken(start_ns, self._spool.now())
                # Finding the line that leaks takes samples close together.
                self._spans.news_ns = self._spool.now()

    def _note_job(self) -> None:
        """Not sooner, since a script can set TF_CONFIG itself."""
        worker = worker_of(os.environ)
        if (worker.workers or 0) > 1:
            for name, value in worker._asdict().items():
                self._settings.record("worker", name, value)
            if isinstance(self._windows.policy, ByTime):
                # The agent's thread must not open a window of the old kind meanwhile.
                with self._sampling:
                    self._windows.close()
                    self._windows.policy = ByStepNumber(self._spool)

    def _after_first_call(self) -> None:
        if self._spool.options["trial"] is None:
            self._growth = self._growth or GrowthWatch(self._spool.now())
        self._spans.news_ns = self._spool.now()
        self._tell_news()
        self._attempt("devices", self._settings.record_runtime)
        self._attempt("line samples", self._activity.note_callers)

    def _tell_news(self) -> None:
        # If this fails, so will the next flush, which says why.
        with tolerating(OSError):
            self._spool.mark(NEWS_MARK)

    def _in_forked_child(self) -> None:
        collector.resume()
        restore_switch_interval()
        self._steps.forget()
        self._profiler.forget()
        self._windows.forget()
        self._paths.forget()
        self._forget_thread()

    def _forget_thread(self) -> None:
        self._has_thread = False
        self._growth = None
        self._memory = MemorySampler(self._spool)
        self._stopper = Stopper(self._spool)
        self._alarm, self._sampling = _thread.allocate_lock(), _thread.allocate_lock()
        self._alarm.acquire()

    def _start_thread(self) -> None:
        self._has_thread = True
        collector.postpone()
        try:
            # Not a threading.Thread, which a program that joins all threads would wait on for ever.
            _thread.start_new_thread(self._run, ())
        except RuntimeError:
            collector.resume()
            raise

    def _run(self) -> None:
        with tolerating(OSError), io.open("/proc/thread-self/comm", "w") as name:
            name.write("tfprobe")
        try:
            self._sample_while_working()
        except Exception as error:
            self._spool.turn_off(describe(error))
        with self._sampling:
            self._close_window()
        if not self._spool.working:
            # A call that was running would otherwise keep its function alive.
            self._steps.forget()
        collector.resume()

    def _sample_while_working(self) -> None:
        spool, memory, sampled_ns = self._spool, self._memory, 0
        while spool.working:
            pause_ns = self._spans.pause_ns()
            wait_seconds = min(pause_ns / SECOND, SAMPLES.longest_seconds)
            collector.sleep(self._alarm, SAMPLES.shortest_seconds if self._windows.is_open else wait_seconds)
            with self._sampling:
                if self._is_exiting:
                    return
                is_due = spool.now() - sampled_ns >= pause_ns
                if is_due:
                    sampled_ns = spool.now()
                    site = self._attempt("line samples", self._activity.sample, pause_ns // 10**6)
                if self._windows.is_open:
                    self._attempt("op windows", self._windows.close_if_due)
                    memory.skip_heap_change()
                elif is_due:
                    self._sample(memory, site or NOWHERE)
                self._attempt("op windows", self._profiler.note_dropped_session)
                if is_due:
                    self._attempt("allocator stats", memory.sample_allocators)
                    self._attempt("gradient tapes", self._tapes.sample)
                if spool.now() - spool.flushed_ns >= FLUSH_NS:
                    spool.flush(is_routine=True)
                    self._stopper.listen()

    def _sample(self, memory: MemorySampler, site: Site) -> None:
        self._attempt("live heap", memory.sample_heap, site, self._spans.news_ns)
        if self._growth:
            self._growth.add(self._spool.now(), memory.live_bytes)
        # Starting the profiler can open the GPUs.
        if self._activity.is_mostly_eager and self._attempt("op windows", initialised_context):
            self._attempt("op windows", self._windows.take_without_steps)

    def _at_exit(self) -> None:
        # A py-spy that samples slowly is slow to stop. So it does that while TensorFlow unloads, not before the report.
        self._tell_news()
        # Python keeps an uncaught exception here, and with it the frames that were running.
        self._finish(getattr(sys, "last_value", None))

    def stop(self, error: BaseException | None) -> None:
        atexit.unregister(self._at_exit)
        self._finish(error)

    def _finish(self, error: BaseException | None) -> None:
        # Waits for the thread: an export still running when Python exits aborts the process.
        with self._spans.own_work(), self._sampling:
            self._is_exiting = True
            guarded(self._spool, "op windows", self._profiler.stop, always=True)()
            self._attempt("op placements", self._steps.finish)
            if self._memory.has_new_peak:
                self._attempt("holders of memory", take_census, self._spool, ())
            self._attempt("holders of memory", record_exhaustion, self._spool, error)
            self._spool.flush()

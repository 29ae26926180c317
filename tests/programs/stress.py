"""Mixes threads, finalizers, signals, forks and profiles, and prints what went wrong and its weights.

Arguments: a seed and the number of rounds. If it is traced, it has the agent do everything far more often.
"""

import collections
import ctypes
import functools
import gc
import hashlib
import os
import random
import signal
import sys
import tempfile
import threading
import time

import numpy as np
import tensorflow as tf

SEED, ROUNDS = map(int, sys.argv[1:3])
libc = ctypes.CDLL(None)
C_STDERR = ctypes.c_void_p.in_dll(libc, "stderr")
faults, has_ended = collections.Counter(), threading.Event()
# Python loses what is raised in a finalizer, traced or not.
lost_in_finalizers = []
shared = {"array": np.zeros(8), "table": {}}


def hurry_the_agent():
    def agent(name):
        return sys.modules[f"_tfprobe_agent.{name}"]

    agent("windows.profiler").MAX_WINDOWS = agent("windows.profiler").MAX_PROGRAM_PROFILES = 10**6
    agent("windows.policies").pause_after = lambda _: 0
    agent("windows.policies").ByTime.MIN_LOOP_SHARE = agent("windows.policies").ByTime.MIN_LOOP_NS = 0
    agent("recorder").LOOP_REST_NS = 0
    agent("recorder").SAMPLES = agent("clock.spans").SAMPLES = agent("cadence").Cadence(0.004, 0.004, 100)
    growth = agent("memory.sampler").GrowthWatch
    growth.add = lambda self, now, _: vars(self).update(wants_census=now >= vars(self).get("due_ns", 0))
    growth.census_taken = lambda self, _, now: vars(self).update(wants_census=False, due_ns=now + 3 * 10**8)


def check(name, holds):
    faults.update([name] * (not holds))


class Ring:
    """Cyclic garbage whose finalizer lets go of the GIL, as closing a file does."""

    def __init__(self):
        self.me = self

    def __del__(self):
        with open("/proc/thread-self/comm") as name:
            check("a finalizer ran in the agent's thread", name.read() != "tfprobe\n")
        time.sleep(0.0005)


class Lease:
    def __init__(self, released):
        self.released = released

    def __del__(self):
        self.released.append(True)


def recurse(rng):
    def descend(depth, lease):
        if depth:
            return descend(depth - 1, lease)
        Ring()
        return time.sleep(0.003)

    released = []
    descend(rng.randrange(100, 700), Lease(released))
    check("a variable outlived its function", released)


def mutate(rng):
    try:
        shared["array"].resize(rng.randrange(1, 1000))
    except ValueError:
        check("an array could not be resized", False)
    released = []
    shared["table"][rng.randrange(50)] = [rng.random()]
    shared["lease"] = Lease(released)
    time.sleep(0.002)
    del shared["lease"]
    check("an object outlived its last name", released)


def tune_the_collector(rng):
    thresholds = (rng.randrange(50, 700), 10, gc.get_threshold()[2])
    gc.set_threshold(*thresholds)
    gc.disable()
    time.sleep(0.001)
    check("the collector was turned on", not gc.isenabled())
    gc.enable()
    time.sleep(0.02)
    check("the collector's settings changed", gc.get_threshold() == thresholds)


def tune_the_switch(rng):
    saved = sys.getswitchinterval()
    sys.setswitchinterval(rng.uniform(0.001, 0.005))
    own = sys.getswitchinterval()
    time.sleep(0.02)
    check("the switch interval changed", sys.getswitchinterval() == own)
    sys.setswitchinterval(saved)


def capture_stderr(rng):
    line = b"captured %d\n" % rng.randrange(10**9)
    with tempfile.TemporaryFile() as capture:
        saved = os.dup(2)
        os.dup2(capture.fileno(), 2)
        libc.fputs(line, C_STDERR)
        os.dup2(saved, 2)
        os.close(saved)
        libc.fputs(b"outside\n", C_STDERR)
        capture.seek(0)
        ours = [one for one in capture if one.startswith((b"captured", b"outside"))]
    check("a line of stderr went astray", ours == [line])
    time.sleep(0.002)


def fork(rng):
    status = rng.randrange(100)
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        os._exit(status if libc.fileno(C_STDERR) == 2 and gc.get_threshold()[1] == 10 else 101)
    check("a child went wrong", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == status)


def fork_now_and_then(rng):
    has_ended.wait(rng.random())
    fork(rng)


def serve(_):
    check("a thread's step went wrong", served(ones).numpy().sum() == 8)
    time.sleep(0.01)


def keep_doing(job, seed):
    rng = random.Random(seed)
    while not has_ended.is_set():
        job(rng)


class Late(Exception):
    def __init__(self, message="late"):
        super().__init__(message)


def time_out(rng):
    """By a handler or from another thread, in a loop whose steps change nothing."""
    kind, delay, is_sent = rng.choice([Late, TimeoutError]), rng.uniform(0.0005, 0.01), rng.random() < 0.3
    main, go, raised = threading.get_ident(), threading.Lock(), []

    def send():
        with go:
            time.sleep(delay)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(main), ctypes.py_object(kind))
        raised.append(True)

    def handle(*args):
        raised.append(True)
        del args
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        raise kind("late")

    def step_past_the_limit():
        go.release() if is_sent else signal.setitimer(signal.ITIMER_REAL, delay)
        while not raised:
            idle(ones)
        for _ in range(3):
            idle(ones)

    go.acquire()
    sender = threading.Thread(target=send if is_sent else int)
    sender.start()
    signal.signal(signal.SIGALRM, functools.partial(handle))
    lost_in_finalizers.clear()
    try:
        step_past_the_limit()
        check(f"a {'sent' if is_sent else 'raised'} {kind.__name__} was lost", lost_in_finalizers)
    except Exception:  # TensorFlow can wrap it in another.
        pass
    sender.join()


def train(rng):
    for _ in range(rng.randrange(1, 30)):
        learn(tf.constant(rng.random()))


def train_eagerly(rng):
    for batch in tf.data.Dataset.range(rng.randrange(1, 5), output_type=tf.float32):
        learn.python_function(batch / 4)


def retrace(rng):
    tf.function(learn.python_function, autograph=False)(rng.random())


def profile(rng):
    with tempfile.TemporaryDirectory() as folder:
        tf.profiler.experimental.start(folder)
        train(rng)
        tf.profiler.experimental.stop(save=rng.random() < 0.5)


@tf.function(autograph=False)
def learn(target):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum((weights - target) ** 2)
    weights.assign_sub(0.001 * tape.gradient(loss, weights))


def note_unraisable(report):
    is_agents = "tfprobe" in getattr(getattr(report.object, "__code__", None), "co_filename", "")
    lost_in_finalizers.extend([True] * (not is_agents))
    check(f"{report.exc_type.__name__} in a finalizer", report.exc_type in (Late, TimeoutError))


if "_tfprobe_agent" in sys.modules:
    hurry_the_agent()
sys.unraisablehook = note_unraisable
threading.excepthook = lambda report: check(f"{report.exc_value!r} in a thread", False)
weights, ones = tf.Variable([1.0, 2.0, 3.0]), tf.ones(4)
idle, served = tf.function(lambda x: x + 1, autograph=False), tf.function(lambda x: x * 2, autograph=False)
idle(ones), served(ones)
jobs = (recurse, recurse, mutate, tune_the_collector, tune_the_switch, capture_stderr, fork_now_and_then, serve)
threads = [threading.Thread(target=keep_doing, args=(job, f"{SEED} {n}")) for n, job in enumerate(jobs)]
for thread in threads:
    thread.start()
rng = random.Random(SEED)
try:
    for _ in range(ROUNDS):
        rng.choices([time_out, train, train_eagerly, retrace, fork, profile], [60, 25, 8, 3, 2, 1])[0](rng)
finally:
    has_ended.set()
for thread in threads:
    thread.join()
print("faults:", sorted(faults.items()))
print("weights:", hashlib.sha256(weights.numpy().tobytes()).hexdigest(), "switch:", sys.getswitchinterval())

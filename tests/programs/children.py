"""Starts children in each way, and ends some of them badly. Each runs a function named after its way."""

import ctypes
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time

STEPS = 12
ENDINGS = {
    "exit": lambda: os._exit(3),
    "segfault": lambda: ctypes.string_at(0),
    "terminate": lambda: os.kill(os.getpid(), signal.SIGTERM),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
}


def train(name):
    import tensorflow as tf

    def step(x):
        return x @ x

    step.__name__ = name
    function = tf.function(step, autograph=False)
    for _ in range(STEPS):
        function(tf.ones((8, 8)))
    if name in ENDINGS:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        time.sleep(0 if name == "exit" else 2)
        ENDINGS[name]()


if __name__ == "__main__" and sys.argv[1:]:
    train(sys.argv[1])
elif __name__ == "__main__":
    import joblib

    command = subprocess.Popen([sys.executable, __file__, "subprocess"])
    import tensorflow  # noqa: F401

    ways = [("fork", name) for name in ("fork", *ENDINGS)] + [("spawn", "spawn"), ("forkserver", "forkserver")]
    children = [multiprocessing.get_context(way).Process(target=train, args=[name]) for way, name in ways]
    for child in children:
        child.start()
    joblib.Parallel(n_jobs=2)([joblib.delayed(train)("joblib")])
    for child in children:
        child.join()
    print([child.exitcode for child in children], command.wait())

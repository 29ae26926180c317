"""Trains on one thread with a profiler server, and attaches the given tfprobe to itself."""

import os
import subprocess
import sys

import tensorflow as tf

tf.config.threading.set_intra_op_parallelism_threads(1)
tf.profiler.experimental.server.start(6009)
step, values = tf.function(lambda x: x @ x), tf.ones((900, 900))
step(values)
attached = subprocess.Popen([*sys.argv[1:], "--profiler", "6009", str(os.getpid())])
while attached.poll() is None:
    step(values)
print("still training after", attached.returncode)

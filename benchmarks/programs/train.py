"""Trains one of three models for a number of steps, and writes when each step ended and its own peak memory."""

import argparse
import array
import json
import re
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", choices=["cnn", "lstm", "1ms"])
parser.add_argument("steps", type=int)
parser.add_argument("result", type=Path)
parser.add_argument("--profile", metavar="LOGDIR", help="Leave TensorFlow's profiler on.")
parser.add_argument("--slower", type=float, default=0, help="After each step, spin for this share of its time.")
options = parser.parse_args()

keras.utils.set_random_seed(0)
layers = keras.layers
shape: tuple[int, ...]
if options.model == "cnn":
    shape = (64, 32, 32, 3)
    body = [*(layers.Conv2D(filters, 3, activation="relu") for filters in (32, 64, 64)), layers.GlobalAvgPool2D()]
elif options.model == "lstm":
    shape, body = (16, 50, 8), [layers.LSTM(32)]
else:
    shape, body = (64, 64), [layers.Dense(128, activation="relu") for _ in range(2)]
model = keras.Sequential([keras.Input(shape[1:]), *body, layers.Dense(1)])
model.compile("adam", "mse")
batch = np.random.rand(*shape).astype("float32"), np.random.rand(shape[0], 1).astype("float32")

step_ends = array.array("q")


def end_step(batch: int, logs: object) -> None:
    if options.slower and step_ends:
        until = time.time_ns() + options.slower * (time.time_ns() - step_ends[-1])
        while time.time_ns() < until:
            pass
    step_ends.append(time.time_ns())


clock = keras.callbacks.LambdaCallback(on_train_batch_end=end_step)
# With it on, fit idles at its end until the tuner next wakes, which can be many seconds later.
untuned = tf.data.Options()
untuned.autotune.enabled = False
dataset = tf.data.Dataset.from_tensors(batch).repeat(options.steps).with_options(untuned)
if options.profile:
    tf.profiler.experimental.start(options.profile)
model.fit(dataset, callbacks=[clock], verbose=0, shuffle=False)
if options.profile:
    tf.profiler.experimental.stop()

(peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
options.result.write_text(json.dumps({"step_ends_ns": step_ends.tolist(), "peak_mb": int(peak_kib) * 1024 / 1e6}))

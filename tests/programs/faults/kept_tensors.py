"""Leaks from a function's local variable, and then asks for more memory than any machine has."""

import collections
import os
import time
import weakref

import numpy as np

# With oneDNN's allocator, the last line would retry for ten seconds.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
import tensorflow as tf


class Trainer:
    def __init__(self):
        self.outputs = []
        self.recent = collections.deque(maxlen=4)

    def __getattr__(self, name):
        raise SystemExit(f"something asked the trainer for {name}")


def keep(store, value):
    store.append(value)  # guilty


def main():
    trainer, step = Trainer(), tf.function(lambda values: values + 1)
    for _ in range(350):
        scratch = np.ones(10)
        output, watched = step(tf.ones(100_000)), weakref.ref(scratch)
        del scratch
        assert watched() is None, "something kept a local variable alive"
        keep(trainer.outputs, output)
        trainer.recent.append(output)
        time.sleep(0.02)
    tf.ones((10**7, 10**7))


main()

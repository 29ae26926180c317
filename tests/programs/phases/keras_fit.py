"""Keras' fit with slow input, a slow callback, validation and checkpoints, and then predict.

Arguments: a folder to save in, and optionally the module to take Keras from.
"""

import importlib
import os
import sys
import time

from known import after, phase, report

with phase("import"):
    import numpy as np
    import tensorflow as tf  # import

    keras = importlib.import_module(sys.argv[2] if sys.argv[2:] else "keras")

with phase("preparation"):
    end = after(1.5)
    while time.perf_counter() < end:  # preparation
        pass


def wait(name, duration):
    with phase(name):
        time.sleep(duration)
    return np.float32(0)


def waited(name, duration):
    """A step of known length, whatever the machine's speed."""
    return tf.numpy_function(lambda: wait(name, duration), [], tf.float32)


class Timed(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = keras.layers.Dense(1)

    def call(self, x):
        return self.dense(x)

    def train_step(self, data):
        # In tf_keras the step's graph takes the batch too, and would do both at once.
        with tf.control_dependencies([data[0]]):
            return {**super().train_step(data), "waited": waited("training", 0.06)}

    def test_step(self, data):
        return {**super().test_step(data), "waited": waited("validation", 0.06)}

    def predict_step(self, data):
        return super().predict_step(data) + waited("prediction", 0.06)

    def get_config(self):
        return {}


class Slow(keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None):
        wait("callbacks", 0.03)  # callbacks

    def on_epoch_end(self, epoch, logs=None):
        with phase("checkpoints"):
            for _ in range(10):
                self.model.save_weights(os.path.join(sys.argv[1], "model.weights.h5"))  # checkpoints


def slowly(x, y):
    with tf.control_dependencies([waited("input", 0.04)]):
        return tf.identity(x), y


def batches(count):
    # With no prefetching, each batch is made while the loop waits for it. Autotuning idles as a loop ends.
    options = tf.data.Options()
    options.autotune.enabled = options.experimental_optimization.inject_prefetch = False
    options.experimental_optimization.map_parallelization = False
    batch = np.ones((8, 4), "float32"), np.ones((8, 1), "float32")
    return tf.data.Dataset.from_tensors(batch).repeat(count).with_options(options)


data = batches(16).map(slowly)
model = Timed()
model.compile("sgd", "mse", jit_compile=False)
model.fit(data, epochs=3, validation_data=batches(14), callbacks=[Slow()], shuffle=False, verbose=0)  # fit
with phase("idle"):
    time.sleep(1)  # idle
model.predict(batches(45), verbose=0)  # predict
report()

"""One short case of each of many faults. A comment marks the line to blame with the finding's id."""

import sys
import time

import keras
import numpy as np
import tensorflow as tf
from pacing import for_a_while

rng = np.random.default_rng(0)
x, y = rng.random((2048, 16), dtype="float32"), rng.random((2048, 1), dtype="float32")


def small_model(**options):
    model = keras.Sequential([keras.Input((16,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse", **options)
    return model


def draw():
    return np.sort(rng.random(400_000))[:32]  # slow-python:between:draw


class Report(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        time.sleep(0.1)  # periodic-work:Report.on_epoch_end


model = small_model()
saver = keras.callbacks.ModelCheckpoint(f"{sys.argv[1]}/m.keras", save_freq=1)  # periodic-work:checkpoints
model.fit(x, y, batch_size=256, epochs=8, callbacks=[saver, Report()], verbose=0)
small_model().fit(x[:64], y[:64], epochs=12, validation_data=(x, y), verbose=0)  # periodic-work:validation
small_model().fit(x[:800], y[:800], batch_size=1, verbose=0)  # small-batches:training
model.predict(np.tile(x, (20, 1)), verbose=0)  # small-batches:prediction
keras.layers.Normalization().adapt(tf.data.Dataset.from_tensor_slices(x[:800, None]))  # small-batches:adapt

double = tf.function(lambda values: 2 * values)
for _ in for_a_while(0.8):
    double(draw())


@tf.function
def unrolled(state):
    for _ in range(400):  # slow-compiling:unrolled
        state = tf.sin(state) * 0.5 + state
    return state


table = rng.random((500_000, 32), dtype="float32")


@tf.function
def captured(ids):
    return tf.gather(table, ids)  # slow-compiling:constant


unrolled(x), captured(tf.constant([1]))
compiled = tf.function(tf.nn.softmax, input_signature=[tf.TensorSpec((None, 16))], jit_compile=True)
for rows in range(2, 12):
    compiled(x[:rows])  # slow-compiling:shapes


class Thicken(keras.layers.Layer):
    def call(self, x):
        return tf.nn.dilation2d(x, tf.ones((2, 2, 1)), [1] * 4, "SAME", "NHWC", [1] * 4)  # fails-on-gpu:xla


patches = x.reshape(-1, 4, 4, 1)[:64]
left, uncompiled, told, assigned = (keras.Sequential([keras.Input((4, 4, 1)), Thicken()]) for _ in range(4))
left.compile("sgd", "mse")
told.compile("sgd", "mse", jit_compile=False)
assigned.compile("sgd", "mse")
assigned.jit_compile = False
left.predict(patches, verbose=0)  # left to Keras
uncompiled.predict(patches, verbose=0)  # left to Keras
told.predict(patches, verbose=0)  # without XLA
assigned.predict(patches, verbose=0)  # without XLA
words = keras.utils.pad_sequences([[1, 2, 3], [4]] * 32)  # fails-on-gpu:reader
masked = keras.Sequential([keras.layers.Embedding(5, 4, mask_zero=True), keras.layers.LSTM(2, name="reader")])
masked.predict(words, verbose=0)

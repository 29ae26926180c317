"""Runs each kind of loop a known number of times."""

import copy
import os
import time

import numpy as np
import tensorflow as tf
import tf_keras
from keras.src.utils.traceback_utils import filter_traceback

tf.config.threading.set_inter_op_parallelism_threads(3)
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
x, y = np.ones((48, 5, 4), "float32"), np.ones((48, 1), "float32")

for keras in (tf.keras, tf_keras):
    blocked = keras.layers.GRU(3, recurrent_dropout=0.25, return_sequences=True, name="blocked")
    eligible = keras.layers.LSTM(3, dropout=0.5, name="eligible")
    model = keras.Sequential([keras.Input((5, 4)), blocked, eligible, keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(x, y, batch_size=4, verbose=0)
    model.evaluate(x, y, batch_size=8, verbose=0)
    model.predict(x, batch_size=16, verbose=0)

# Keras leaves a copy uncompiled if it takes compile() for the user's own, and points this warning at its caller.
compiled = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=(4,))])
compiled.compile("sgd", "mse")
print("the copy is compiled:", copy.deepcopy(compiled).compiled)

weight = tf.Variable(tf.ones((64, 64)))


@tf.function
def custom_step(values):
    product = tf.matmul(values, weight, name="product")
    return product, tf.sparse.to_dense(tf.sets.union([[1]], [[2]])), tf.math.tanh(tf.cast(values, tf.complex64))


for _ in range(20):
    custom_step(tf.ones((64, 64)))

for _ in range(9):
    with tf.GradientTape() as tape:
        with tf.GradientTape() as inner:
            square = weight * weight
        # A part of the step, and no step itself.
        loss = tf.reduce_sum(inner.gradient(square, weight))
    tape.gradient(loss, weight)

with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    total = tf.reduce_sum(tf.random.uniform((8,)))
    for _ in range(7):
        session.run(total)

# The stack of a fit() that is freeing its iterator, which stalls only at times.
filter_traceback(time.sleep)(1)

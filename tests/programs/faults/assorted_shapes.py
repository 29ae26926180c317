"""Work that the shape of the data multiplies. A comment marks the line to blame with the finding's id."""

import keras
import numpy as np
import tensorflow as tf
from pacing import for_a_while

x = tf.random.uniform((128, 16))
model = keras.Sequential([keras.Input((16,)), *(keras.layers.Dense(size, "tanh") for size in (64, 64, 2))])


@tf.function
def slopes(values):
    with tf.GradientTape() as tape:
        tape.watch(values)
        outputs = model(values)
    return tape.jacobian(outputs, values)  # per-example-loop:whole_jacobian


@tf.function
def solved(values):
    with tf.GradientTape() as tape:
        tape.watch(values)
        matrix = tf.exp(values[:16])
        result = tf.linalg.solve(matrix, values[16:32])  # the product
    return tape.gradient(result, values)


rows = list(np.ones((200, 1000), "float32"))
for _ in for_a_while(0.6):
    tf.convert_to_tensor(rows)  # slow-python:converting
solved(x), slopes(x)
for _ in for_a_while(1.2):
    slopes(x)

ids = np.pad(np.ones((1920, 20), "int32"), ((0, 0), (0, 380)))
reader = keras.Sequential([keras.layers.Embedding(2, 64), keras.layers.Conv1D(256, 9), keras.layers.GlobalMaxPool1D()])
reader.predict(ids, batch_size=16, verbose=0)  # costly-op:padding

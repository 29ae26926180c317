"""Runs on TensorFlow 2.12 and later, with a slow input stage and an RNN that cuDNN cannot run."""

import importlib.util
import time
import traceback

import numpy as np
import tensorflow as tf

keras = tf.keras


def batches():
    for _ in range(60):
        time.sleep(0.05)  # slow
        yield np.ones((8, 5, 4), "float32"), np.ones((8, 3), "float32")


signature = (tf.TensorSpec((8, 5, 4)), tf.TensorSpec((8, 3)))
model = keras.Sequential([keras.Input((5, 4)), keras.layers.LSTM(3, recurrent_dropout=0.25)])
model.compile("sgd", "mse")
model.fit(tf.data.Dataset.from_generator(batches, output_signature=signature), verbose=0)
print("tfprobe is installed:", importlib.util.find_spec("tfprobe") is not None)
try:
    tf.function(lambda index: tf.gather([1], index))(tf.constant(7))
except tf.errors.InvalidArgumentError:
    print("its frames are shown:", "hooks.py" in traceback.format_exc())

"""One worker of a tf_keras fit, with 16 examples a step for each worker. Rank 1's input is slow."""

import json
import os
import time

import numpy as np
import tensorflow as tf
import tf_keras as keras

rank = json.loads(os.environ.get("TF_CONFIG", "{}")).get("task", {}).get("index", 0)
strategy = tf.distribute.MultiWorkerMirroredStrategy()


def batches():
    rng = np.random.default_rng(rank)
    while True:
        time.sleep(0.06 if rank == 1 else 0)
        x = rng.normal(size=(16, 4)).astype("float32")
        yield x, x.sum(axis=1, keepdims=True)


def own_dataset(context):
    return tf.data.Dataset.from_generator(batches, output_signature=(tf.TensorSpec((16, 4)), tf.TensorSpec((16, 1))))


with strategy.scope():
    model = keras.Sequential([keras.layers.Dense(1, input_shape=(4,), kernel_initializer="zeros")])
    model.compile(keras.optimizers.SGD(0.02), "mse")
model.fit(strategy.distribute_datasets_from_function(own_dataset), epochs=2, steps_per_epoch=40, verbose=0)

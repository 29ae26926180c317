"""A convolutional network held to a quarter of the cores by its thread settings (underused-cores)."""

import os
import sys

import keras
import numpy as np
import tensorflow as tf

FIXED = "--fixed" in sys.argv

if not FIXED:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    tf.config.threading.set_intra_op_parallelism_threads(max(cores // 4, 1))
    tf.config.threading.set_inter_op_parallelism_threads(1)

rng = np.random.default_rng(0)
images, labels = rng.random((1024, 32, 32, 3), dtype="float32"), rng.integers(0, 10, 1024)
dataset = tf.data.Dataset.from_tensor_slices((images, labels)).batch(64).cache().repeat()
model = keras.Sequential(
    [
        keras.Input((32, 32, 3)),
        keras.layers.Conv2D(32, 3, padding="same", activation="relu"),
        keras.layers.Conv2D(64, 3, strides=2, padding="same", activation="relu"),
        keras.layers.Conv2D(128, 3, strides=2, padding="same", activation="relu"),
        keras.layers.GlobalAveragePooling2D(),
        keras.layers.Dense(10, activation="softmax"),
    ]
)
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(dataset, steps_per_epoch=160, shuffle=False, verbose=2)

"""Holds known amounts of memory at once. A comment marks the line that makes each part, with its name and MB."""

import time

import numpy as np
import tensorflow as tf

weight = tf.Variable(1.0)
photos = []
for _ in range(32):
    photos.append(np.random.rand(1_250_000))  # arrays 320

dataset = tf.data.Dataset.range(10**6).map(lambda index: tf.fill([250_000], tf.cast(index, tf.float32)))
dataset = dataset.shuffle(200)  # shuffle buffer 200
batches = iter(dataset)
for _ in range(20):
    next(batches)
    time.sleep(0.02)

state = tf.ones(2_500_000)
with tf.GradientTape() as tape:  # gradient tape 600
    for _ in range(60):
        state = state * weight
        for _ in range(300):
            tf.abs(1.0)
time.sleep(0.3)

"""Loops of about equal length, each with one costly op. A comment marks the line to blame with the finding's id."""

import keras
import tensorflow as tf
from pacing import for_a_while

x, model = tf.random.uniform((512, 16)), keras.layers.Dense(1)
model(x)

history = tf.Variable(tf.zeros((40, 100_000)))
flat = keras.Sequential(
    [
        keras.Input((64, 64, 16)),
        keras.layers.Flatten(),
        keras.layers.Dense(64),  # costly-op:flatten
    ]
)
images = tf.ones((8, 64, 64, 16))


@tf.function
def mapped(values):
    return tf.map_fn(lambda row: row / tf.reduce_sum(row), values)  # per-example-loop:map_fn


@tf.function
def fallen_back(values):
    return tf.vectorized_map(lambda row: tf.histogram_fixed_width(row, [0.0, 1.0]), values)  # per-example-loop:pfor


@tf.function
def rewritten(slot):
    history.assign(tf.concat([history[:slot], tf.ones((1, 100_000)), history[slot + 1 :]], 0))  # costly-op:copy


@tf.function
def distances(values):
    points = model(values) + values
    return tf.reduce_sum(tf.abs(tf.tile(points[:, None], (1, 512, 1)) - points[None]))  # costly-op:line


pooled = tf.function(flat)
for _ in for_a_while(1.4):
    mapped(x)
for _ in for_a_while(1.4):
    fallen_back(x)
for _ in for_a_while(1.4):
    rewritten(tf.constant(3))
for _ in for_a_while(1.4):
    distances(x)
for _ in for_a_while(1.4):
    pooled(images)

users = keras.layers.Embedding(100_000, 32, name="users")  # dense-embedding-update:users
optimizer = keras.optimizers.Adam()
for _ in for_a_while(2):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(users(tf.constant([1, 2, 3])))
    optimizer.apply_gradients(zip(tape.gradient(loss, users.weights), users.weights, strict=True))

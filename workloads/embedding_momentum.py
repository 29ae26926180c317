"""Momentum SGD on a 500,000 x 256 embedding (cpu-fallback; predicted, so add --target gpu).

MomentumOptimizer's sparse update has no GPU kernel, so on a GPU machine the table stays on the CPU.
The fixed form uses Keras' variant of the update, which has one.
"""

import sys

import numpy as np
import tensorflow as tf

FIXED = "--fixed" in sys.argv
ROWS, WIDTH, STEPS, RATE, MOMENTUM = 500_000, 256, 1000, 0.05, 0.9

tf.random.set_seed(0)
table = tf.Variable(tf.random.uniform((ROWS, WIDTH), -0.05, 0.05))
optimizer = tf.compat.v1.train.MomentumOptimizer(RATE, MOMENTUM)
velocity = tf.Variable(tf.zeros_like(table)) if FIXED else None


def apply_keras_momentum(gradient: tf.IndexedSlices, velocity: tf.Variable) -> None:
    rows, position = tf.unique(gradient.indices)
    summed = tf.math.unsorted_segment_sum(gradient.values, position, tf.size(rows))
    tf.raw_ops.ResourceSparseApplyKerasMomentum(
        var=table.handle, accum=velocity.handle, lr=RATE, grad=summed, indices=rows, momentum=MOMENTUM
    )


def step(pairs: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        vectors = tf.nn.embedding_lookup(table, pairs)
        loss = tf.reduce_mean(tf.nn.softplus(-tf.reduce_sum(vectors[:, 0] * vectors[:, 1], axis=1)))
    gradient = tape.gradient(loss, table)
    if FIXED:
        apply_keras_momentum(gradient, velocity)
    else:
        optimizer.apply_gradients([(gradient, table)])
    return loss


train_step, rng = tf.function(step), np.random.default_rng(0)
for _ in range(STEPS):
    loss = train_step(rng.integers(ROWS, size=(1024, 2)))
print(f"final loss {float(loss):.4f}")

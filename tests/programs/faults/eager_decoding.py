import time

import tensorflow as tf

state = tf.Variable(tf.ones((4, 4)))
train = tf.function(lambda: state.assign(tf.tanh(state)))
for _ in range(200):
    train()


def decode(value):
    return tf.tanh(value @ state + 1) * 2 - value  # guilty


value, end = tf.ones((1, 4)), time.monotonic() + 8
while time.monotonic() < end:
    value = decode(value)

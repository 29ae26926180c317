import threading
import time

import tensorflow as tf

state = tf.Variable(tf.ones((4, 4)))
train = tf.function(lambda: state.assign(tf.tanh(state)))
for _ in range(200):
    train()

# One long call, whose window is empty.
prompts = tf.queue.FIFOQueue(1, tf.float32)
threading.Timer(3, prompts.enqueue, [tf.ones((1, 4))]).start()
value = prompts.dequeue()


def decode(value):
    return tf.tanh(value @ state + 1) * 2 - value  # guilty


end = time.monotonic() + 8
while time.monotonic() < end:
    value = decode(value)

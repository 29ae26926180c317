import time

import tensorflow as tf


@tf.function
def scale(values, config):
    for _ in range(100):
        values = tf.tanh(values * config["rate"])
    return values


end, step = time.monotonic() + 7, 0
while time.monotonic() < end or step < 20:
    step += 1
    scale(tf.ones(4), {"name": "decay", "rate": 1 / step})  # guilty

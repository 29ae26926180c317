import os
import time

import tensorflow as tf

tf.config.threading.set_intra_op_parallelism_threads(64 * len(os.sched_getaffinity(0)))  # guilty
images, kernel = tf.ones((64, 32, 32, 16)), tf.ones((3, 3, 16, 16))
step = tf.function(lambda images: tf.nn.conv2d(tf.nn.conv2d(images, kernel, 1, "SAME"), kernel, 1, "SAME"))
end = time.monotonic() + 6
while time.monotonic() < end:
    step(images)

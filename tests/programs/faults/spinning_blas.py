import time

import numpy as np
import tensorflow as tf

basis, weights = np.ones((256, 256), "float32"), tf.ones((256, 4096))
step = tf.function(lambda features: tf.reduce_sum(tf.tanh(features @ weights) @ tf.transpose(weights)))
end = time.monotonic() + 6
while time.monotonic() < end:
    features = basis @ basis  # guilty
    step(features)

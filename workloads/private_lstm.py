"""A differentially private LSTM on the generic path (non-cudnn-rnn; predicted, so add --target gpu).

Each example's gradient is clipped and their sum is noised. Built from a cell, the LSTM can never use cuDNN.
"""

import sys

import keras
import tensorflow as tf

FIXED = "--fixed" in sys.argv
STEPS, BATCH, CLIP_NORM, NOISE = 400, 8, 1.0, 0.5

keras.utils.set_random_seed(0)
if FIXED:
    encoder = keras.layers.LSTM(64, name="encoder")
else:
    encoder = keras.layers.RNN(keras.layers.LSTMCell(64), name="encoder")
model = keras.Sequential([keras.Input((24, 16)), encoder, keras.layers.Dense(1)])
optimizer = keras.optimizers.SGD(0.01)
optimizer.build(model.trainable_variables)


def clipped_gradient(example: tuple[tf.Tensor, tf.Tensor]) -> list[tf.Tensor]:
    sequence, target = example
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((model(sequence[None], training=True) - target) ** 2)
    return list(tf.clip_by_global_norm(tape.gradient(loss, model.trainable_variables), CLIP_NORM)[0])


def private_step(sequences: tf.Tensor, targets: tf.Tensor) -> None:
    signature = [tf.TensorSpec(weight.shape) for weight in model.trainable_variables]
    per_example = tf.map_fn(clipped_gradient, (sequences, targets), fn_output_signature=signature)
    sums = [tf.reduce_sum(gradients, axis=0) for gradients in per_example]
    noised = [(total + tf.random.normal(total.shape, stddev=NOISE * CLIP_NORM)) / BATCH for total in sums]
    optimizer.apply_gradients(zip(noised, model.trainable_variables, strict=True))


train_step = tf.function(private_step)
data = tf.random.normal((STEPS, BATCH, 24, 16))
for batch in data:
    train_step(batch, batch[:, -1, 0])
print(f"trained for {STEPS} private steps")

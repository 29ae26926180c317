"""Waits for a step's work in each usual place, as on a GPU, and for other threads. Its argument is a scratch folder."""

import sys
import threading
import time

import keras
import numpy as np
import tensorflow as tf

# However slow the machine, a loop has steps left for an op window.
SECONDS, LEAST_CALLS = 1.2, 12
x = np.ones((700, 700), "float32") / 700
weights, inputs, counter = tf.Variable(x), tf.constant(x), tf.Variable(0)
writer, checkpoint = tf.summary.create_file_writer(sys.argv[1]), tf.train.Checkpoint(counter=counter)
model = keras.Sequential([keras.Input((700,)), keras.layers.Dense(700), keras.layers.Dense(700)])
model.compile("sgd", "mse")


@tf.function
def train_step():
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.matmul(tf.matmul(inputs, weights), weights) ** 2)
    weights.assign_sub(0.01 * tape.gradient(loss, weights))
    return loss


def repeat(action, calls=LEAST_CALLS):
    end = time.monotonic() + SECONDS
    while calls > 0 or time.monotonic() < end:
        action()
        calls -= 1


def summarise():
    loss = train_step()  # summary
    with writer.as_default():
        tf.summary.scalar("loss", loss, step=0)


def save():
    for _ in range(5):
        train_step()  # checkpoint
    checkpoint.write(f"{sys.argv[1]}/saved")


def serve():
    thread = threading.Thread(target=lambda: predict(inputs).numpy())  # thread
    thread.start()
    while thread.is_alive():
        time.sleep(0.002)


class Report(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        time.sleep(0.5)  # callback
        small.fit(x[:8, :4], x[:8, :1], batch_size=1, verbose=0)  # inner fit


def batches():
    while True:
        time.sleep(0.04)  # generator
        yield x[:8, :4], x[:8, :1]


predict = tf.function(lambda rows: rows @ inputs @ inputs @ inputs @ inputs)
predict(inputs)
repeat(serve)

small, fed = (keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)]) for _ in range(2))
small.compile("sgd", "mse"), fed.compile("sgd", "mse")
data = tf.data.Dataset.from_generator(batches, output_signature=(tf.TensorSpec((8, 4)), tf.TensorSpec((8, 1))))
fed.fit(data, steps_per_epoch=12, epochs=3, callbacks=[Report()], verbose=0)  # outer fit

catalogue = tf.data.Dataset.from_tensor_slices(np.random.rand(2800, 8).astype("float32")).batch(700)


@tf.function
def rank():
    best = catalogue.map(lambda items: tf.math.top_k(tf.matmul(inputs[:, :8], items, transpose_b=True), 600).values)
    return best.reduce(tf.zeros((700, 600)), tf.maximum)


repeat(lambda: rank())  # reduce

tf.config.experimental.set_synchronous_execution(False)
repeat(lambda: float(train_step()))  # float
repeat(lambda: train_step().numpy())  # numpy
repeat(summarise)
repeat(save, LEAST_CALLS / 5)
repeat(lambda: model.train_on_batch(x, x))  # train_on_batch
model.fit(np.tile(x, (25, 1)), np.tile(x, (25, 1)), batch_size=700, verbose=1)  # progress bar

"""Brief loops whose steps do needless work, and others that only look so. A comment marks each line to blame."""

import keras
import numpy as np
import tensorflow as tf

STEPS, SIDE = 10, 384
rng = np.random.default_rng(0)


def numbers(*shape, dtype="float32"):
    return rng.random(shape).astype(dtype) / SIDE


weights, other = tf.Variable(numbers(SIDE, SIDE)), tf.Variable(numbers(SIDE, SIDE))
average, total = tf.Variable(numbers(SIDE, SIDE), trainable=False), tf.Variable(0.0, trainable=False)
same = tf.constant(numbers(SIDE, SIDE))


def fresh():
    return tf.constant(numbers(SIDE, SIDE))


def train(forward):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(forward()))
    weights.assign_sub(1e-3 * tf.convert_to_tensor(tape.gradient(loss, weights)))
    return loss


def encode(source):
    return tf.tanh(source @ other) @ other


@tf.function
def with_metric(x):
    total.assign_add(tf.reduce_sum(encode(x)))  # unneeded
    return train(lambda: x @ weights)


@tf.function
def with_memory(x):
    loss = train(lambda: x @ weights + average)
    average.assign(x @ weights @ weights)
    return loss


@tf.function
def decode(source, so_far):
    memory = encode(source)  # repeated
    return tf.reduce_sum(so_far @ memory)


@tf.function
def score(source, extra):
    return tf.reduce_sum(encode(source) * extra)


@tf.function
def noisy(source, extra):
    return tf.reduce_sum(encode(source + tf.random.normal(source.shape)) * extra)


@tf.function(input_signature=[tf.TensorSpec([None, SIDE])])
def with_table(x):
    angles = tf.range(tf.cast(tf.shape(x)[0], tf.float32))[:, None] * tf.ones((1, SIDE))
    table = tf.sin(angles) @ tf.cos(angles)  # constant
    return x + table


@tf.function(input_signature=[tf.TensorSpec([None, SIDE])])
def with_cut(x):
    kept = x[: SIDE // 2 + tf.cast(1e4 * x[0, 0], tf.int32)]
    ones = tf.ones((tf.shape(kept)[0], SIDE))
    return tf.sin(ones) @ tf.transpose(tf.cos(ones))


@tf.function
def in_rounds(source):
    state = source
    for _ in tf.range(3):
        memory = encode(source)  # invariant
        state = tf.tanh(state + memory)
    return state


@tf.function
def propagate(links, x):
    return train(lambda: tf.matmul(links, x * weights))  # zeros


@tf.function
def look_up(ids):
    rows = tf.one_hot(ids, SIDE)  # one_hot
    return tf.reduce_sum(rows @ weights)


@tf.function
def in_double(x):
    return tf.matmul(x, x)  # float64


@tf.function
def blur(images):
    return tf.nn.conv2d(images, tf.ones((15, 15, 1, 1)), 1, "SAME")  # filter


@tf.function
def patches(images):
    return tf.nn.conv2d(images, tf.ones((16, 16, 1, 64)), 16, "SAME")


@tf.function
def nearest(x):
    def forward():
        gaps = x[:64, None] - weights[None, :64]  # pairwise
        return tf.reduce_sum(gaps**2, axis=2)

    return train(forward)


@tf.function
def nearest_by_blocks(x):
    return tf.reduce_sum(tf.abs(x[:64, None] - weights[None, :64]), axis=2)


@tf.function
def fill_in(x, labels, chosen):
    def forward():
        logits = tf.reshape(x @ weights, (4, -1, SIDE))  # masked
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits) * tf.cast(chosen, tf.float32)

    return train(forward)


@tf.function
def fill_in_and_guess(x, labels, chosen):
    logits = tf.reshape(x @ weights, (4, -1, SIDE))
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    return losses * tf.cast(chosen, tf.float32), tf.argmax(logits, -1)


def blanks():
    return fresh(), rng.integers(0, SIDE, (4, 96)), rng.permutation(384).reshape(4, 96) < 48


@tf.function
def swap(state):
    return tf.transpose(state, [1, 0, *range(2, 16)])  # high_rank


links = tf.constant(np.eye(SIDE, dtype="float32") * 0.5)
for _ in range(STEPS):
    with_metric(fresh())
for _ in range(STEPS):
    with_memory(fresh())  # healthy
for _ in range(STEPS):
    # Equal, but another tensor each time.
    decode(same.numpy(), fresh())
for _ in range(STEPS):
    other.assign(fresh())
    score(same, fresh())  # healthy
for _ in range(STEPS):
    noisy(same, fresh())  # healthy
for _ in range(STEPS):
    score(same, same)  # healthy
for _ in range(STEPS):
    with_table(fresh())
for _ in range(STEPS):
    with_cut(fresh())  # healthy
for _ in range(STEPS):
    in_rounds(fresh())
for _ in range(STEPS):
    propagate(links, fresh())
for _ in range(STEPS):
    look_up(rng.integers(0, SIDE, 1024))
for _ in range(STEPS):
    in_double(numbers(SIDE, SIDE, dtype="float64"))
for _ in range(STEPS):
    blur(numbers(4, 64, 64, 1))
for _ in range(STEPS):
    patches(numbers(16, 128, 128, 1))  # healthy
for _ in range(STEPS):
    nearest(fresh())
for _ in range(STEPS):
    nearest_by_blocks(fresh())  # healthy
for _ in range(STEPS):
    fill_in(*blanks())
for _ in range(STEPS):
    fill_in_and_guess(*blanks())  # healthy
for _ in range(STEPS):
    swap(numbers(*[2] * 16))


def block(x):
    return keras.layers.Dense(SIDE)(keras.layers.Dense(SIDE)(x))  # made


inputs = keras.Input((SIDE,))
first = block(inputs)  # first block
base = keras.Model(inputs, block(first))  # second block
base.trainable = False  # frozen
model = keras.Sequential([base, keras.layers.Dense(1)])
model.compile("sgd", "mse")
x, y = numbers(512 * STEPS, SIDE), numbers(512 * STEPS, 1)
model.fit(x, y, batch_size=512, epochs=2, verbose=0)
augmented = tf.data.Dataset.from_tensor_slices((x, y)).batch(512).map(lambda x, y: (tf.nn.dropout(x, 0.1), y))
model.fit(augmented, epochs=2, verbose=0)  # healthy


first = keras.layers.TimeDistributed(keras.layers.Dense(32))  # first wrapper
second = keras.layers.TimeDistributed(keras.layers.Dense(32))  # second wrapper
wrapped = tf.function(lambda series: second(first(series)))
for _ in range(STEPS):
    wrapped(numbers(64, 20, 32))


@tf.function
def tag(sequences):
    return tf.reduce_sum(tf.tanh(sequences @ weights))


short = tf.data.Dataset.range(8 * STEPS).map(lambda n: tf.random.uniform((4 + n % 4, SIDE)))
for batch in short.padded_batch(8, (64, SIDE)):  # padding
    tag(batch)

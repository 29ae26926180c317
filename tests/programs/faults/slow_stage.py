import tensorflow as tf


def decompose(matrix):
    return tf.linalg.svd(matrix, compute_uv=False)


dataset = tf.data.Dataset.from_tensors(tf.random.normal((128, 128))).repeat()
dataset = dataset.map(lambda matrix: matrix + 1).batch(16)
dataset = dataset.map(decompose)  # guilty
step = tf.function(tf.reduce_sum)
for batch in dataset.take(60):
    step(batch)

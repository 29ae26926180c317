"""Two workers train in step, and one of them is slow to fetch each batch (scaling-loss).

It starts its own workers, which talk over loopback. TensorFlow's server listens on every interface all the same, so on
a shared network run it inside `unshare --net`.
"""

import json
import os
import socket
import subprocess
import sys
import time

FIXED = "--fixed" in sys.argv
WORKERS, STEPS, BATCH_PER_WORKER = 2, 130, 64
REMOTE_READ_SECONDS = 0.05


def launch() -> int:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(WORKERS)]
    cluster = {"worker": [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]}
    for listener in listeners:
        listener.close()
    configs = [{"cluster": cluster, "task": {"type": "worker", "index": index}} for index in range(WORKERS)]
    workers = [
        subprocess.Popen([sys.executable, *sys.argv], env={**os.environ, "TF_CONFIG": json.dumps(config)})
        for config in configs
    ]
    return max(abs(worker.wait()) for worker in workers)


def train(index: int) -> None:
    import keras
    import numpy as np
    import tensorflow as tf

    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(max((os.cpu_count() or 1) // WORKERS, 1))
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    with strategy.scope():
        convolutions = [keras.layers.Conv2D(filters, 3, strides=2, activation="relu") for filters in (32, 64)]
        head = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(10)]
        model = keras.Sequential([keras.Input((32, 32, 3)), *convolutions, *head])
        optimizer = keras.optimizers.SGD(0.1)

    def replica_step(images: tf.Tensor, labels: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            losses = keras.losses.sparse_categorical_crossentropy(labels, model(images), from_logits=True)
            loss = tf.nn.compute_average_loss(losses)
        optimizer.apply_gradients(
            zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables, strict=True)
        )

    train_step = tf.function(lambda images, labels: strategy.run(replica_step, args=(images, labels)))
    rng = np.random.default_rng(index)
    shard = rng.random((8, BATCH_PER_WORKER, 32, 32, 3), dtype="float32"), rng.integers(0, 10, (8, BATCH_PER_WORKER))
    for step in range(STEPS):
        if index == 1 and not FIXED:
            time.sleep(REMOTE_READ_SECONDS)  # Its shard is on a slow disk.
        train_step(tf.constant(shard[0][step % 8]), tf.constant(shard[1][step % 8]))


if "TF_CONFIG" in os.environ:
    train(json.loads(os.environ["TF_CONFIG"])["task"]["index"])
else:
    sys.exit(launch())

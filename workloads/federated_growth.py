"""A federated simulation whose workers grow every round, ever more slowly (memory-leak).

Each worker keeps the data of every client that it has served. Popular clients come back, so new ones get
rarer, but they never stop coming. The fixed form loads a client's data for the round only.
"""

import functools
import multiprocessing
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

FIXED = "--fixed" in sys.argv
ROUNDS, CLIENTS_PER_ROUND, FEATURES, BATCH = 150, 8, 512, 128

Array = NDArray[Any]
client_data: dict[int, tuple[Array, Array]] = {}


@functools.cache
def local_model() -> Any:
    import keras

    layers = [keras.Input((FEATURES,)), keras.layers.Dense(128, activation="relu"), keras.layers.Dense(10)]
    model = keras.Sequential(layers)
    model.compile(keras.optimizers.SGD(0.05), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def load_client(client: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(client)
    return rng.random((4 * BATCH, FEATURES), dtype="float32"), rng.integers(0, 10, 4 * BATCH)


def train_client(client: int, weights: list[Array] | None) -> list[Array]:
    if FIXED:
        client_data.clear()
    if client not in client_data:
        client_data[client] = load_client(client)
    examples, labels = client_data[client]
    model = local_model()
    if weights:
        model.set_weights(weights)
    for start in range(0, len(labels), BATCH):
        model.train_on_batch(examples[start : start + BATCH], labels[start : start + BATCH])
    return list(model.get_weights())


def main() -> None:
    rng, weights = np.random.default_rng(0), None
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        for _ in range(ROUNDS):
            cohort = [(int(client), weights) for client in rng.zipf(1.3, CLIENTS_PER_ROUND)]
            updates = pool.starmap(train_client, cohort)
            weights = [np.mean(layer, axis=0) for layer in zip(*updates, strict=True)]
    print(f"averaged {ROUNDS} rounds")


if __name__ == "__main__":
    main()

"""A short run with a fault, an RNN and an input pipeline, so that every view has something to show."""

import keras
import numpy as np
import tensorflow as tf

tokens, labels = np.random.randint(0, 1000, (6400, 8)), np.random.rand(6400, 1)
model = keras.Sequential(
    [
        keras.layers.Embedding(300_000, 32, name="words"),
        keras.layers.LSTM(
            8,
            activation="relu",
            name="encoder",
        ),
        keras.layers.Dense(1),
    ]
)
model.compile("adam", "mse")
model.fit(tf.data.Dataset.from_tensor_slices((tokens, labels)).batch(64), verbose=0)

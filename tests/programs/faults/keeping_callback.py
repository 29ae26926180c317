import time

import keras
import numpy as np


class Snapshots(keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.kept = []

    def on_train_batch_end(self, batch, logs=None):
        self.kept.append(self.model.get_weights())  # guilty
        time.sleep(0.02)


model = keras.Sequential([keras.Input((300,)), keras.layers.Dense(300)])
model.compile("sgd", "mse")
model.fit(np.ones((300, 300)), np.ones((300, 300)), batch_size=1, callbacks=[Snapshots()], verbose=0)

import time

import keras
import numpy as np


class Batches(keras.utils.PyDataset):
    def __len__(self):
        return 100

    def __getitem__(self, index):
        time.sleep(0.04)  # guilty
        return np.ones((8, 4), "float32"), np.ones((8, 1), "float32")


model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(Batches(), verbose=0)

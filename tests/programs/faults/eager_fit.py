import keras
import numpy as np

model = keras.Sequential([keras.Input((4,)), *(keras.layers.Dense(4) for _ in range(4))])
model.compile("adam", "mse", run_eagerly=True)  # guilty
model.fit(np.ones((200, 4)), np.ones((200, 4)), batch_size=2, verbose=0)

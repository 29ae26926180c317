import keras
import numpy as np

ids = keras.Input((), dtype="int32")
small = keras.layers.Embedding(100, 32)(ids)
large = keras.layers.Embedding(300_000, 32, name="users")(ids)  # guilty
model = keras.Model(ids, keras.layers.Dense(1)(small * large))
model.compile("adam", "mse")
model.fit(np.arange(640) % 100, np.ones(640), batch_size=16, verbose=0)

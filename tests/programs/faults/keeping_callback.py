import keras
import tensorflow as tf


class Snapshots(keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.kept = []

    def on_train_batch_end(self, batch, logs=None):
        self.kept.append(self.model.get_weights())  # guilty


model = keras.Sequential([keras.Input((300,)), keras.layers.Dense(300)])
model.compile("sgd", "mse")
batches = tf.data.Dataset.from_tensors((tf.ones((2048, 300)), tf.ones((2048, 300)))).repeat(500)
model.fit(batches, callbacks=[Snapshots()], shuffle=False, verbose=0)

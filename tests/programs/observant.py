"""Prints all that a program could notice of tfprobe, trains with a seed, profiles itself, and fails in an op."""

import gc
import hashlib
import os
import pickle
import sys
import weakref

print(__name__, sys.argv, sys.path, sys.modules["__main__"].__file__, repr(sys.stdin.readline()))
print("site:", getattr(sys, "customised", None), "tensorflow" in sys.modules)
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from tensorflow.python.util import _pywrap_util_port  # noqa: E402

keras = tf.keras
# Long enough for the agent's thread to have initialised TensorFlow, if it did that.
__import__("time").sleep(0.3)
os.environ["TF_NUM_INTEROP_THREADS"] = "1"
tf.config.threading.set_intra_op_parallelism_threads(1)
# Read once, when TensorFlow first lists its devices, as CUDA_VISIBLE_DEVICES is.
os.environ["TF_XLA_FLAGS"] = "--tf_xla_enable_xla_devices"
print("devices:", [device.device_type for device in tf.config.list_physical_devices()])
keras.utils.set_random_seed(7)
x, y = np.random.rand(640, 6, 4).astype("float32"), np.random.rand(640, 1).astype("float32")


def train(**options):
    layers = [keras.layers.GRU(8, recurrent_dropout=0.1), keras.layers.Dropout(0.3), keras.layers.Dense(1)]
    model = keras.Sequential([keras.Input((6, 4)), *layers])
    model.compile("adam", "mse")
    model.fit(tf.data.Dataset.from_tensor_slices((x, y)).shuffle(640).batch(8), verbose=0, **options)
    print("weights:", hashlib.sha256(b"".join(weights.tobytes() for weights in model.get_weights())).hexdigest())
    return weakref.ref(model)


def step_and_forget():
    class Local:
        pass

    local, tensor, step = Local(), tf.ones((8, 8)), tf.function(lambda value: value @ value)
    for _ in range(50):
        step(tensor)
    return [weakref.ref(thing) for thing in (local, tensor, step, step.get_concrete_function(tensor).graph)]


references = [train(epochs=2), *step_and_forget()]
logs = sys.argv[1]
train(callbacks=[keras.callbacks.TensorBoard(os.path.join(logs, "keras"), profile_batch=(5, 7), write_graph=False)])
with tf.profiler.experimental.Profile(os.path.join(logs, "own")):
    tf.linalg.det(tf.eye(3))
keras.backend.clear_session()
gc.collect()
print("alive:", [reference() is not None for reference in references])
print("oneDNN:", _pywrap_util_port.IsMklEnabled(), np.random.rand(), tf.random.uniform(()).numpy())
pickle.dumps([os._exit, os.putenv, tf.__spec__, tf.config.run_functions_eagerly])
print("descriptors:", os.open(os.devnull, os.O_RDONLY) < 10)

embedding = keras.Sequential([keras.Input((1,), dtype="int32"), keras.layers.Embedding(3, 2)])
embedding.compile("sgd", "mse", jit_compile=False)
embedding.fit(np.array([[9]]), np.zeros((1, 1, 2)), verbose=0)

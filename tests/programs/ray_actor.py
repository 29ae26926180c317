import os
import sys

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Under `uv run`, Ray would install the project anew for each worker.
os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
import ray


@ray.remote
class Trainer:
    def train(self):
        import tensorflow as tf

        step = tf.function(lambda x: x @ x)
        return float(sum(step(tf.ones((4, 4)))[0, 0] for _ in range(30)))


ray.init(
    num_cpus=1, include_dashboard=False, object_store_memory=10**8, _node_ip_address="127.0.0.1", _temp_dir=sys.argv[1]
)
trainer = Trainer.remote()
print("total", ray.get(trainer.train.remote()))
__import__("time").sleep(1)
ray.shutdown()

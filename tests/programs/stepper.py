"""Steps a hundred times a second until its stdin closes, and prints each step's number and time."""

import select
import sys
import time

import tensorflow as tf

step = tf.function(lambda x: x @ x)
try:
    number = 0
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        step(tf.ones((16, 16)))
        print(number, time.time_ns(), flush=True)
        number += 1
finally:
    print("cleaned up", flush=True)

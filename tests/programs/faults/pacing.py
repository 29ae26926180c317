import time


def for_a_while(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield

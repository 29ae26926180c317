"""A TensorFlow profiler that says what is wrong, on which line, and what to change."""

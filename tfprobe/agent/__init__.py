"""Runs inside each traced process and records facts to the spool.

The traced Python may be as old as 3.9 and need not have tfprobe installed, so this package uses the standard
library and relative imports only. It touches TensorFlow only through modules that the program has imported.
"""

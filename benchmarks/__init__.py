"""Measures tfprobe beside its peers. Run `python -m benchmarks --help`."""

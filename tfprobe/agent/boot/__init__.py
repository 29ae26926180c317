"""The folder put on the traced program's PYTHONPATH. It holds sitecustomize alone, so it shadows nothing else."""

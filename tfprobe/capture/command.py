"""What `trace` was asked to run."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from tfprobe.errors import TfprobeError


def resolve_command(words: Sequence[str], python: str | None) -> list[str]:
    first = words[0]
    if first.endswith(".py"):
        if not Path(first).is_file():
            raise TfprobeError(f"script not found: {first}")
        if python and not shutil.which(python):
            raise TfprobeError(f"--python {python} is not a program that can be run")
        return [python or sys.executable, *words]
    if python:
        raise TfprobeError(f"--python applies to a .py script, and {first} is not one")
    if not shutil.which(first):
        problem = "is neither a .py script nor executable" if Path(first).exists() else "was not found"
        raise TfprobeError(f"the command {first} {problem}; for a module, write python -m MODULE")
    return list(words)


def other_active_environment() -> str | None:
    """The shell's active environment, if tfprobe is not running in it."""
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    return active if active and Path(active).resolve() != Path(sys.prefix).resolve() else None

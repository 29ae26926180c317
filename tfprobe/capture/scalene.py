"""The command and the variables that run a script under Scalene."""

import os
import subprocess
from pathlib import Path

from tfprobe.agent.under_scalene import SCALENE_VARIABLE
from tfprobe.agent.user_code import AGENT_FOLDER
from tfprobe.errors import TfprobeError

_PRINT_FOLDER = "import importlib.util as u; print(*u.find_spec('scalene').submodule_search_locations)"
_SAMPLE_EVERY_BYTES = "1048583"


def scalene_variables(python: str) -> dict[str, str]:
    """With these set, Scalene does not start a second Python, which signals meant for the program would miss."""
    found = subprocess.run([python, "-c", _PRINT_FOLDER], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if found.returncode:
        raise TfprobeError(f"--scalene needs Scalene in the environment of {python}; install it there")
    own = {"LD_LIBRARY_PATH": found.stdout.strip(), "LD_PRELOAD": "libscalene.so"}
    paths = {name: os.pathsep.join(filter(None, (value, os.environ.get(name)))) for name, value in own.items()}
    return paths | {"SCALENE_ALLOCATION_SAMPLING_WINDOW": _SAMPLE_EVERY_BYTES, SCALENE_VARIABLE: "1"}


def under_scalene(command: list[str], output: Path) -> list[str]:
    python, script, *arguments = command
    # --cpu-only keeps it from starting TensorFlow's profiler, and --memory keeps its memory profile all the same.
    options = ["--cpu-only", "--memory", "--allocation-sampling-window", _SAMPLE_EVERY_BYTES, "--outfile", str(output)]
    return [python, "-m", "scalene", "run", *options, "--profile-exclude", AGENT_FOLDER, script, "---", *arguments]

"""The command and the variables that run a script under Scalene."""

import contextlib
import json
import subprocess
from pathlib import Path

from tfprobe.agent.control.under_scalene import SCALENE_VARIABLE
from tfprobe.agent.home import AGENT_FOLDER
from tfprobe.errors import TfprobeError

_PRINT_VARIABLES = """
import json, sys
sys.modules.update(tensorflow=None, torch=None, jax=None)
from scalene.scalene_arguments import ScaleneArguments
from scalene.scalene_preload import ScalenePreload
print(json.dumps(ScalenePreload.get_preload_environ(ScaleneArguments())))
"""


def scalene_variables(python: str) -> dict[str, str]:
    """With these set, Scalene does not start a second Python, which signals meant for the program would miss."""
    asked = subprocess.run([python, "-c", _PRINT_VARIABLES], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if asked.returncode or not asked.stdout.strip():
        raise TfprobeError(f"--scalene needs Scalene 2 in the environment of {python}; install it there")
    variables: dict[str, str] = json.loads(asked.stdout.splitlines()[-1])
    return variables | {SCALENE_VARIABLE: "1"}


def has_scalene(python: str) -> bool:
    with contextlib.suppress(TfprobeError):
        return bool(scalene_variables(python))
    return False


def under_scalene(command: list[str], output: Path) -> list[str]:
    python, script, *arguments = command
    # --cpu-only keeps it from starting TensorFlow's profiler, and --memory keeps its memory profile all the same.
    options = ["--cpu-only", "--memory", "--profile-exclude", AGENT_FOLDER, "--outfile", str(output)]
    return [python, "-m", "scalene", "run", *options, script, "---", *arguments]

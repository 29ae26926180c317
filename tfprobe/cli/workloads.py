import ast
import sys
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from tfprobe.cli.options import OutputOption, TargetOption
from tfprobe.cli.trace import trace
from tfprobe.errors import TfprobeError


def workloads(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The workload to trace.")] = None,
    fixed: Annotated[bool, typer.Option("--fixed", help="Trace its healthy form.")] = False,
    output: OutputOption = None,
    target: TargetOption = None,
) -> None:
    """List the example programs with known faults, or trace one."""
    folder = Path(str(files("tfprobe.workloads")))
    scripts = {script.stem.replace("_", "-"): script for script in sorted(folder.glob("[!_]*.py"))}
    if name is None:
        for listed, script in scripts.items():
            about = ast.get_docstring(ast.parse(script.read_bytes())) or ""
            print(f"{listed:<20}{about.splitlines()[0]}")
        return
    if name not in scripts:
        raise TfprobeError(f"no workload is called {name}; there are {', '.join(scripts)}")
    trace([str(scripts[name]), *["--fixed"] * fixed], output, sys.executable, target)

"""Runs the installed tfprobe command, as a user does."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

TFPROBE = Path(sys.executable).with_name("tfprobe")
PROGRAMS = Path(__file__).parents[1] / "programs"


def tfprobe(*words, env=None, **options):
    command = [str(word) for word in (TFPROBE, *words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, env=os.environ | (env or {}), **options)


def output_json(*words):
    done = tfprobe(*words, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(*words, **options):
    """The one line with which bad input is refused."""
    done = tfprobe(*words, **options)
    assert done.returncode == 2, done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


@dataclass
class Traced:
    run: Path
    done: subprocess.CompletedProcess

    def sql(self, query):
        return output_json("sql", self.run, query)

    def verdicts(self, *options):
        return output_json("analyze", self.run, *options)


def trace(folder, *words, **options):
    run = folder / "run"
    return Traced(run, tfprobe("trace", "-o", run, *words, **options))


def line_of(program, text):
    (number,) = [n for n, line in enumerate(Path(program).read_text().splitlines(), 1) if text in line]
    return number

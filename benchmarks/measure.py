"""Times whole processes, and words the results."""

import contextlib
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import psutil

PROGRAMS = Path(__file__).with_name("programs")
TFPROBE = Path(sys.executable).with_name("tfprobe")
POLL_SECONDS = 0.5

T = TypeVar("T")
Command = Sequence[object]


@dataclass
class Outcome:
    seconds: float = 0
    end_ns: int = 0
    peak_mb: float = 0
    # Of the process that was started, without its children: when, and how much.
    own_mb: list[tuple[int, float]] = field(default_factory=list)
    was_capped: bool = False
    output: str = ""


def measure(command: Command, variables: Mapping[str, str] | None = None, cap_mb: float = float("inf")) -> Outcome:
    """Runs in an empty folder that is also its TMPDIR, so that no tool finds a cache of its own."""
    outcome, ended = Outcome(), threading.Event()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        env = {**os.environ, "TMPDIR": folder, "XDG_STATE_HOME": folder, **(variables or {})}
        began = time.perf_counter()
        words = list(map(str, command))
        process = subprocess.Popen(words, env=env, cwd=folder, stdout=log, stderr=log, start_new_session=True)
        watcher = threading.Thread(target=_watch, args=(psutil.Process(process.pid), outcome, cap_mb, ended))
        watcher.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            outcome.seconds, outcome.end_ns = time.perf_counter() - began, time.time_ns()
            ended.set()
            watcher.join()
        process.returncode, outcome.peak_mb = os.waitstatus_to_exitcode(status), usage.ru_maxrss * 1024 / 1e6
        log.seek(0)
        outcome.output = log.read()
    if process.returncode and not outcome.was_capped:
        sys.exit(f"{' '.join(words)} ended with status {process.returncode}:\n{outcome.output[-2000:]}")
    return outcome


def _watch(root: psutil.Process, outcome: Outcome, cap_mb: float, ended: threading.Event) -> None:
    while not ended.wait(POLL_SECONDS):
        with contextlib.suppress(psutil.Error):
            sizes = [process.memory_info().rss / 1e6 for process in (root, *root.children(recursive=True))]
            outcome.own_mb.append((time.time_ns(), sizes[0]))
            if max(sizes) > cap_mb:
                outcome.was_capped = True
                os.killpg(root.pid, signal.SIGKILL)


def in_turn(items: Iterable[T], round_number: int) -> Iterator[T]:
    """Every other round runs backwards, so that a machine that drifts favours nobody."""
    return iter(list(items)[:: -1 if round_number % 2 else 1])


def spread(values: Iterable[float], digits: int = 2, unit: str = "") -> str:
    """The median, with the least and the most."""
    ordered = sorted(values)
    low, middle, high = (f"{value:,.{digits}f}" for value in (ordered[0], statistics.median(ordered), ordered[-1]))
    return f"{middle}{unit}" + f" ({low} to {high})" * (len(ordered) > 1)


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (heading, *rows)]
    print(lines[0], "|---" * len(heading) + "|", *lines[1:], "", sep="\n", flush=True)


def folder_mb(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)

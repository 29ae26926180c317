"""Runs commands in alternate turns, each stopped while another runs, so that a machine's drift hits them alike."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence

import psutil

from benchmarks.measure import Command

TURN_SECONDS = 0.5


class _Runner:
    def __init__(self, command: Command, folder: str) -> None:
        self._words, self._folder = list(map(str, command)), folder
        self.process: subprocess.Popen[bytes] | None = None
        self._stopped: list[psutil.Process] = []
        self.seconds = 0.0

    def take_turn(self) -> bool:
        """Returns whether it needs another."""
        began = time.perf_counter()
        if not self.process:
            env, nowhere = os.environ | {"XDG_STATE_HOME": self._folder}, subprocess.DEVNULL
            self.process = subprocess.Popen(self._words, env=env, cwd=self._folder, stdout=nowhere, stderr=nowhere)
        self.resume()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(TURN_SECONDS)
        if self.process.returncode is None:
            root = psutil.Process(self.process.pid)
            self._stopped = [root, *root.children(recursive=True)]
            for process in self._stopped:
                with contextlib.suppress(psutil.Error):
                    process.suspend()
        elif self.process.returncode:
            sys.exit(f"{' '.join(self._words)} ended with status {self.process.returncode}")
        self.seconds += time.perf_counter() - began
        return self.process.returncode is None

    def resume(self) -> None:
        while self._stopped:
            with contextlib.suppress(psutil.Error):
                self._stopped.pop().resume()


def time_alternately(commands: Sequence[Command]) -> list[float]:
    """The seconds for which each ran, from launch to exit."""
    with tempfile.TemporaryDirectory() as folder:
        runners = waiting = [_Runner(command, folder) for command in commands]
        try:
            while waiting:
                waiting = [runner for runner in waiting if runner.take_turn()]
        finally:
            for runner in runners:
                runner.resume()
    return [runner.seconds for runner in runners]

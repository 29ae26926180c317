"""Runs one task in a process of its own, within limits."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

from tfprobe.errors import TfprobeError

POLL_SECONDS = 0.02
REQUEST, ANSWER = "request.json", "answer.json"


def in_child(
    task: str, arguments: dict[str, Any], seconds: float = float("inf"), max_bytes: float = float("inf")
) -> Any:
    with tempfile.TemporaryDirectory(prefix="tfprobe-") as name:
        folder = Path(name)
        (folder / REQUEST).write_text(json.dumps({"task": task, "arguments": arguments}))
        # -P keeps the modules of the user's working folder out. A killed child leaves its temporary files in ours.
        command, variables = [sys.executable, "-P", "-m", "tfprobe.board.tasks", name], os.environ | {"TMPDIR": name}
        with (
            (folder / "log").open("wb") as log,
            subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, stdout=log, stderr=log) as process,
        ):
            try:
                _watch(process, seconds, max_bytes)
            finally:
                process.kill()
        if process.returncode:
            last_words = (folder / "log").read_text(errors="replace").strip().splitlines()[-1:]
            raise TfprobeError(f"tfprobe failed with status {process.returncode}. {''.join(last_words)}")
        answer = json.loads((folder / ANSWER).read_bytes())
    if "error" in answer:
        raise TfprobeError(answer["error"])
    return answer["result"]


def _watch(process: "subprocess.Popen[bytes]", seconds: float, max_bytes: float) -> None:
    """DuckDB's own memory limit does not cover what a function returns, such as one huge list."""
    give_up = time.monotonic() + seconds
    while process.poll() is None:
        if time.monotonic() > give_up:
            raise TfprobeError(f"the query was stopped after {seconds:g} seconds; tfprobe sql has no time limit")
        with contextlib.suppress(psutil.Error):
            if psutil.Process(process.pid).memory_info().rss > max_bytes:
                raise TfprobeError(f"the query was stopped at {max_bytes / 1e6:,.0f} MB of memory; ask for less")
        time.sleep(POLL_SECONDS)

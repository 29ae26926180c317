"""Many runs, in-process and on a Dask cluster of two workers."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import PROGRAMS, TFPROBE, measure, print_table

MOST_RUNS, KILL_AFTER_SECONDS = 1000, 30
SQL = ["sql", "SELECT run, max(used_mb) AS peak_mb FROM memory GROUP BY run ORDER BY run"]
WORK = ((100, SQL), (MOST_RUNS, SQL), (100, ["analyze", "--only", "memory-leak"]))


def report(folder: Path) -> None:
    program = [PROGRAMS / "train.py", "1ms", 10**9, folder / "result.json"]
    measure([TFPROBE, "trace", "-o", folder / "model", "--duration", 10, *program])
    runs = [shutil.copytree(folder / "model", folder / f"{n:04}", copy_function=os.link) for n in range(MOST_RUNS)]
    shutil.rmtree(runs[50] / "tables" / "calls")
    rows = []
    for count, (name, *words) in WORK:
        command = [TFPROBE, name, *runs[:count], *words, "--format", "json"]
        alone = measure(command)
        with _cluster(folder) as (address, worker):
            is_killed = count == MOST_RUNS
            if is_killed:
                threading.Timer(KILL_AFTER_SECONDS, worker.kill).start()
            spread = measure([*command, "--scheduler", address])
        dask = f"{spread.seconds:.1f} s" + f", one killed after {KILL_AFTER_SECONDS} s" * is_killed
        is_same = _answer(alone.output) == _answer(spread.output)
        rows.append([f"{count:,}", name, f"{alone.seconds:.1f} s", dask, str(is_same)])
    print_table(["Runs", "Command", "In-process", "Two Dask workers", "Same answer"], rows)


def _answer(output: str) -> object:
    return json.loads("".join(line for line in output.splitlines() if not line.startswith("tfprobe:")))


@contextlib.contextmanager
def _cluster(folder: Path) -> Iterator[tuple[str, "subprocess.Popen[bytes]"]]:
    """Gives its address, and one of its workers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    worker = ["worker", address, "--nthreads", "1", "--no-nanny"]
    with contextlib.ExitStack() as stack:
        for words in (["scheduler", "--port", str(port)], worker, worker):
            command = [str(TFPROBE.with_name("dask")), *words, "--host", "127.0.0.1", "--no-dashboard"]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        yield address, process

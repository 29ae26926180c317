"""Starts the program with the agent in it, and samples it until it ends."""

import contextlib
import os
import platform
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from tfprobe.agent import boot
from tfprobe.agent.spool import CLOCK_VARIABLE, FOLDER_VARIABLE, SECOND, SUPERVISOR_VARIABLE, Spool
from tfprobe.capture.gpus import GpuSampler
from tfprobe.capture.host import HostSampler, allowed_cores, usable_cores
from tfprobe.capture.limits import Cgroups
from tfprobe.capture.scalene import under_scalene
from tfprobe.capture.stacks import StackSampler
from tfprobe.errors import TfprobeError
from tfprobe.store.run import Run

# Samples come 10 times a second at first, so that a short run has enough, and slow to one a second.
MIN_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.1, 1.0
SAMPLES_BEFORE_SLOWING = 300
MAX_SAMPLING_DUTY = 0.03


def supervise(run: Run, command: list[str], scalene_variables: dict[str, str] | None = None) -> dict[str, Any]:
    """Run the command to its end, filling the run's spool. Returns the manifest so far."""
    spool = Spool(str(run.spool), time.time_ns() - time.monotonic_ns())
    manifest = {"source": "trace", "command": command, "start_ns": spool.now(), "machine": _machine()}
    run.spool.mkdir()
    launched = under_scalene(command, run.scalene_profile) if scalene_variables else command
    try:
        # Descriptors that the user's shell opened for the program, as for <(...), must reach it.
        program = subprocess.Popen(launched, env=_environment(spool) | (scalene_variables or {}), close_fds=False)
    except OSError as error:
        run.spool.rmdir()
        raise TfprobeError(f"cannot run {command[0]}: {error.strerror}") from None

    ended = threading.Event()
    sampler = threading.Thread(target=_sample, args=(spool, program.pid, ended))
    with _signals_left_to(program):
        with contextlib.suppress(OSError):
            run.write_manifest({**manifest, "finished": False})
        sampler.start()
        status = program.wait()
        end_ns = spool.now()
        ended.set()
        sampler.join()
    return {**manifest, "end_ns": end_ns, "exit_status": status if status >= 0 else 128 - status}


def _machine() -> dict[str, Any]:
    cgroups = Cgroups.of(os.getpid())
    return {
        "host": socket.gethostname(),
        "platform": platform.platform(),
        "physical_cores": psutil.cpu_count(logical=False),
        "affinity_cores": len(allowed_cores()),
        "cpu_quota_cores": cgroups.cpu_quota_cores(),
        "usable_cores": usable_cores(allowed_cores(), cgroups),
        "memory_bytes": psutil.virtual_memory().total,
    }


def _environment(spool: Spool) -> dict[str, str]:
    search_path = [str(Path(boot.__file__).parent), os.environ.get("PYTHONPATH")]
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
        FOLDER_VARIABLE: spool.folder,
        CLOCK_VARIABLE: str(spool.clock_offset_ns),
        SUPERVISOR_VARIABLE: str(os.getpid()),
    }


@contextlib.contextmanager
def _signals_left_to(program: subprocess.Popen[bytes]) -> Iterator[None]:
    """The program decides what a signal means, and tfprobe stays to report."""

    def forward(number: int, _: object) -> None:
        # The terminal has already sent its keys' signals to the whole foreground group.
        if number not in (signal.SIGINT, signal.SIGQUIT) or not _is_in_foreground():
            program.send_signal(number)

    numbers = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
    previous = {number: signal.signal(number, forward) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _sample(spool: Spool, pid: int, ended: threading.Event) -> None:
    stacks, began_ns = StackSampler(spool, pid), spool.now()
    try:
        host, gpus = HostSampler(spool, pid), GpuSampler(spool)
        pause = MIN_PAUSE_SECONDS
        while not ended.wait(pause) and spool.working:
            host_seconds, cpu_before = host.sample(), time.thread_time()
            gpus.sample(host.pids)
            stacks.keep_running()
            spool.flush()
            by_age = (spool.now() - began_ns) / SECOND / SAMPLES_BEFORE_SLOWING
            by_cost = (host_seconds + time.thread_time() - cpu_before) / MAX_SAMPLING_DUTY
            pause = min(max(MIN_PAUSE_SECONDS, by_age, by_cost), MAX_PAUSE_SECONDS)
    except Exception as error:
        spool.notice("host samples", f"{type(error).__name__}: {error}")
    finally:
        stacks.stop()
        spool.flush()

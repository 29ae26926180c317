"""Passes on the signals that were sent to tfprobe alone. The program decides what each means, and gets it once."""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence

import psutil

_NAMES = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGALRM")
_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
WITNESS_SECONDS = 0.15
# Prints the number of each signal that it gets, and ends when tfprobe does.
_WITNESS = """
for n in {numbers}; do trap "echo $n; again=1" $n; done
again=1; while [ "$again" ]; do again=; read line; done
"""


@contextlib.contextmanager
def relaying_signals(program: subprocess.Popen[bytes], words: Sequence[str]) -> Iterator[None]:
    """Ctrl-C, a scheduler and `pkill -f train.py` signal the program too, and a second signal can abort its clean-up.

    Nothing tells a process who else got a signal. So a witness stands where the program does: in the same process
    group and cgroup, with the same words in its command line. What the witness got is not passed on.
    """
    witness: subprocess.Popen[bytes] | None = None
    seen: set[int] = set()

    def relay(number: int, _: object) -> None:
        if not witness or not _has_seen(witness, number, seen) or _has_own_group(program):
            program.send_signal(number)

    previous = {number: signal.signal(number, relay) for number in _SIGNALS}
    with contextlib.suppress(OSError):
        script = _WITNESS.format(numbers=" ".join(str(int(number)) for number in _SIGNALS))
        witness = subprocess.Popen(
            ["/bin/sh", "-c", script, "witness", *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if witness:
            witness.kill()
            witness.communicate()


def end_as_interrupted() -> None:
    """A shell goes on with its script after Ctrl-C, unless the command died of it. Either way it reports 130."""
    with contextlib.suppress(psutil.Error):
        if psutil.Process(os.getppid()).exe().endswith("sh"):
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)


def _has_seen(witness: subprocess.Popen[bytes], number: int, seen: set[int]) -> bool:
    """Signals can come together, as systemd sends SIGTERM and SIGHUP, and one handler can interrupt another."""
    assert witness.stdout
    pipe, give_up = witness.stdout.fileno(), time.monotonic() + WITNESS_SECONDS
    os.set_blocking(pipe, False)
    while number not in seen and (seconds := give_up - time.monotonic()) > 0:
        select.select([pipe], [], [], seconds)
        with contextlib.suppress(BlockingIOError):
            seen.update(map(int, os.read(pipe, 4096).split()))
    was_seen = number in seen
    seen.discard(number)
    return was_seen


def _has_own_group(program: subprocess.Popen[bytes]) -> bool:
    try:
        return os.getpgid(program.pid) != os.getpgrp()
    except OSError:
        return False

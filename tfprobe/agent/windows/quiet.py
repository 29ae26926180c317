"""Keeps the log lines of TensorFlow's profiler off the program's stderr, and loses none of the program's own.

No log level tells the two apart. Moving descriptor 2 would also catch Python's output, a child's and isatty(), so only
the C library's stream is diverted, and only during a call to the profiler. A thread that would move descriptor 2 waits
for that call, so what is held goes where it was written to.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from itertools import chain

from .. import libc
from ..atomic import calling
from ..interrupts import tolerating
from ..unpatched import io, os

HELD_SUFFIX = ".stderr"
_ROOM_BYTES = 1 << 16
_PROFILER_LINE = re.compile(
    rb"(?:WARNING: All log messages before absl::InitializeLog\(\).*\n)?"
    rb"(?:\d{4}-\d\d-\d\d [\d:.]+: [IWE]|[IWE]\d{4} [\d:.]+ +\d+) "
    rb"(?:\S*/profiler/\S+|(?:profiler_|save_profile|capture_profile|cupti_|device_tracer|rocm_tracer|xplane_)\w*\.cc:\d+)"
    rb"\] .*\n"
)


def quietly(spool_folder: str, action: Callable[[], object]) -> None:
    # In the spool, so that tfprobe can pass on the last words of a process that dies meanwhile.
    path, held = os.path.join(spool_folder, f"{os.getpid()}{HELD_SUFFIX}"), None
    try:
        with tolerating(OSError, AttributeError):
            held = io.open(path, "wb", buffering=0)
            # On a full disk this fails, and not the program's own writes.
            os.posix_fallocate(held.fileno(), 0, _ROOM_BYTES)
            libc.move_stderr_stream(2, held.fileno())
        action()
        _end(held, path)
    except BaseException:
        # Ctrl-C, or an exception that another thread sends, can land in the first try at this too.
        _end(held, path)
        raise


def _end(held: io.FileIO | None, path: str) -> None:
    if held and not held.closed:
        with tolerating(AttributeError):
            libc.move_stderr_stream(held.fileno(), 2)
        held.close()
    release(path)


def release(path: str) -> None:
    """Writes what was held, without the profiler's lines, to where it was going."""
    with tolerating(OSError):
        with io.open(path, "rb") as held:
            text = _PROFILER_LINE.sub(b"", held.read().rstrip(b"\0"))
        with io.open(2, "wb", closefd=False) as stderr:
            # No exception can land between these, so the text is neither lost nor written twice.
            deque(chain(calling(os.unlink, path), calling(stderr.write, text), calling(stderr.flush)), 0)

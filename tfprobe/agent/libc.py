"""The C library's calls that tfprobe uses. Each raises AttributeError where the platform lacks it."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

from .unpatched import os

_PR_SET_PTRACER = 0x59616D61
# More than any system's struct sigaction takes.
_SIGACTION_BYTES = 512
_libc: Any = ctypes.CDLL(None) if os.name == "posix" else None


class _MallInfo2(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in ("arena", "ordblks", "smblks", "hblks", "hblkhd", "usmblks", "fsmblks", "uordblks", "free", "keep")
    )


class _Stream(ctypes.Structure):
    """The start of glibc's FILE, which is part of its ABI."""

    _fields_ = (("flags", ctypes.c_int), ("pointers", ctypes.c_void_p * 13), ("descriptor", ctypes.c_int))


def move_stderr_stream(old: int, new: int) -> None:
    """If it has the old descriptor. Changes the stream itself, since an older TensorFlow keeps its own pointer."""
    _libc.gnu_get_libc_version()
    pointer = ctypes.POINTER(_Stream).in_dll(_libc, "stderr")
    if pointer.contents.descriptor == old:
        pointer.contents.descriptor = new
    # Waits for a write that another thread has begun.
    _libc.fflush(pointer)


@contextlib.contextmanager
def same_action_for(signal: int) -> Iterator[None]:
    """signal.signal() also resets the flags, and displaces a handler that C code has put in front of Python's."""
    action = ctypes.create_string_buffer(_SIGACTION_BYTES)
    is_known = _libc.sigaction(signal, None, action) == 0
    try:
        yield
    finally:
        if is_known:
            _libc.sigaction(signal, action, None)


def heap_bytes() -> tuple[int, int]:
    """What malloc has handed out, and what it has got back but keeps."""
    _libc.mallinfo2.restype = _MallInfo2
    info = _libc.mallinfo2()
    return info.uordblks + info.hblkhd, info.free


def release_free_heap() -> None:
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


def allow_tracing_by(pid: int) -> None:
    """Under Yama, as on Ubuntu, py-spy may read a process only if that names one of py-spy's ancestors."""
    _libc.prctl(_PR_SET_PTRACER, ctypes.c_ulong(pid), 0, 0, 0)

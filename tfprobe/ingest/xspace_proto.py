"""Decodes an XSpace file to nested Arrow, with no TensorFlow and no generated protobuf code."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import ptars
import pyarrow as pa

from tfprobe.errors import TfprobeError
from tfprobe.protos import message_class

# A trace is read whole, which takes about two and a half times its size in memory.
MAX_FILE_BYTES = 10**9


@cache
def _decoder(message: str) -> Any:
    descriptor = message_class(message).DESCRIPTOR
    return ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)


@dataclass(frozen=True)
class Trace:
    name: Path
    space: pa.StructScalar

    @property
    def has_events(self) -> bool:
        lines = self.space["planes"].values.field("lines").flatten()
        return len(lines.field("events").flatten()) > 0

    def decode_all(self, message: str, encoded: pa.BinaryArray) -> pa.StructArray:
        with _refusing(self.name):
            return _decoder(message).array_to_record_batch(encoded).to_struct_array()


def check_size(size: int, shown_as: Path) -> None:
    if size > MAX_FILE_BYTES:
        raise TfprobeError(f"{shown_as} holds over {MAX_FILE_BYTES // 10**9} GB, the limit; profile fewer steps")


def decode(path: Path, shown_as: Path | None = None) -> Trace:
    name, size = shown_as or path, path.stat().st_size
    if not size:
        raise TfprobeError(f"{name} is empty")
    check_size(size, name)
    with _refusing(name):
        space = _decoder("Space").array_to_record_batch(_as_one_value(path.read_bytes())).to_struct_array()[0]
    if not any(plane["name"].as_py() for plane in space["planes"]):
        raise TfprobeError(f"{name} holds no host or device, so it is not a usable .xplane.pb trace")
    return Trace(name, space)


def _as_one_value(content: bytes) -> pa.BinaryArray:
    """Without the copy that pa.array or ptars would make."""
    bounds = pa.array([0, len(content)], pa.int32()).buffers()[1]
    return pa.Array.from_buffers(pa.binary(), 1, [None, bounds, pa.py_buffer(content)])


@contextlib.contextmanager
def _refusing(name: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        hint = "" if name.suffix == ".gz" else "; a gzipped one must end in .gz"
        raise TfprobeError(f"{name} is truncated, or is not an .xplane.pb trace{hint} ({error})") from None

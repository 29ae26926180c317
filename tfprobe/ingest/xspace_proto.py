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
from tfprobe.protos import describe_messages

# A trace is read whole, which takes about three times its size in memory.
MAX_FILE_BYTES = 10**9

# Maps are declared as the repeated entries that they are on the wire. Text is declared as bytes because
# TensorFlow writes it unchecked, and one bad byte must not cost the whole trace. Events stay bytes until
# `decode_events`, since they take ten times the room once decoded.
_MESSAGES = {
    "Space": "1 planes Plane*, 2 errors bytes*, 3 warnings bytes*, 4 hostnames bytes*",
    "Plane": "1 id int64, 2 name bytes, 3 lines Line*, 4 types TypeEntry*, 5 stat_names NameEntry*, 6 stats Stat*",
    "Line": "1 id int64, 2 name bytes, 3 timestamp_ns int64, 4 events bytes*, 9 duration_ps int64, "
    "10 display_id int64, 11 display_name bytes",
    "Event": "1 type int64, 2 offset_ps int64?, 3 duration_ps int64, 4 stats Stat*, 5 occurrences int64?",
    "Stat": "1 name int64, 2 double double?, 3 uint uint64?, 4 int int64?, 5 text bytes?, 6 bytes bytes?, 7 ref int64?",
    "TypeEntry": "1 key int64, 2 value Type",
    "Type": "2 name bytes, 3 metadata bytes, 4 display_name bytes, 5 stats Stat*, 6 child_ids int64*",
    "NameEntry": "1 key int64, 2 value Name",
    "Name": "2 name bytes",
}


@cache
def _decoders() -> dict[str, Any]:
    messages = describe_messages(_MESSAGES)
    pool = ptars.HandlerPool([messages["Space"].file])
    return {name: pool.get_for_message(messages[name]) for name in ("Space", "Event")}


@dataclass(frozen=True)
class Trace:
    name: Path
    space: pa.StructScalar

    def decode_events(self, encoded: pa.BinaryArray) -> pa.StructArray:
        with _refusing(self.name):
            return _decoders()["Event"].array_to_record_batch(encoded).to_struct_array()


def check_size(size: int, shown_as: Path) -> None:
    if size > MAX_FILE_BYTES:
        raise TfprobeError(f"{shown_as} holds over {MAX_FILE_BYTES // 10**9} GB, the limit; profile fewer steps")


def decode(path: Path, shown_as: Path | None = None) -> Trace:
    name, size = shown_as or path, path.stat().st_size
    if not size:
        raise TfprobeError(f"{name} is empty")
    check_size(size, name)
    with _refusing(name):
        space = _decoders()["Space"].list_to_record_batch([path.read_bytes()]).to_struct_array()[0]
    if not any(plane["name"].as_py() for plane in space["planes"]):
        raise TfprobeError(f"{name} holds no host or device, so it is not a usable .xplane.pb trace")
    return Trace(name, space)


@contextlib.contextmanager
def _refusing(name: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        hint = "" if name.suffix == ".gz" else "; a gzipped one must end in .gz"
        raise TfprobeError(f"{name} is truncated, or is not an .xplane.pb trace{hint} ({error})") from None

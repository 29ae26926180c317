"""Decodes an XSpace file to nested Arrow, with no TensorFlow and no generated protobuf code."""

from functools import cache
from pathlib import Path
from typing import Any

import ptars
import pyarrow as pa
from google.protobuf import descriptor_pb2, descriptor_pool

from tfprobe.errors import TfprobeError

# Protobuf's own limit on one message.
MAX_FILE_BYTES = 2**31 - 1

# The wire format, as "number name type". A "*" marks a repeated field and a "?" one whose absence matters.
# Maps are declared as the repeated entries that they are on the wire. Text is declared as bytes because
# TensorFlow writes it unchecked, and one bad byte must not cost the whole trace.
_MESSAGES = {
    "Space": "1 planes Plane*, 2 errors bytes*, 3 warnings bytes*, 4 hostnames bytes*",
    "Plane": "1 id int64, 2 name bytes, 3 lines Line*, 4 types TypeEntry*, 5 stat_names NameEntry*, 6 stats Stat*",
    "Line": "1 id int64, 2 name bytes, 3 timestamp_ns int64, 4 events Event*, 9 duration_ps int64, "
    "10 display_id int64, 11 display_name bytes",
    "Event": "1 type int64, 2 offset_ps int64?, 3 duration_ps int64, 4 stats Stat*, 5 occurrences int64?",
    "Stat": "1 name int64, 2 double double?, 3 uint uint64?, 4 int int64?, 5 text bytes?, 6 bytes bytes?, 7 ref int64?",
    "TypeEntry": "1 key int64, 2 value Type",
    "Type": "2 name bytes, 3 metadata bytes, 4 display_name bytes, 5 stats Stat*, 6 child_ids int64*",
    "NameEntry": "1 key int64, 2 value Name",
    "Name": "2 name bytes",
}


@cache
def _decoder() -> Any:
    field_class = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="xspace.proto", package="tfprobe", syntax="proto3")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for declaration in fields.split(", "):
            number, name, marked_type = declaration.split()
            type_name = marked_type.rstrip("*?")
            label = field_class.LABEL_REPEATED if marked_type.endswith("*") else field_class.LABEL_OPTIONAL
            field = message.field.add(name=name, number=int(number), label=label)
            if type_name in _MESSAGES:
                field.type, field.type_name = field_class.TYPE_MESSAGE, f".tfprobe.{type_name}"
            else:
                field.type = field_class.Type.Value(f"TYPE_{type_name.upper()}")
            if marked_type.endswith("?"):
                field.oneof_index, field.proto3_optional = len(message.oneof_decl), True
                message.oneof_decl.add(name=f"_{name}")
    descriptor = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    return ptars.HandlerPool([descriptor]).get_for_message(descriptor.message_types_by_name["Space"])


def decode(path: Path) -> pa.StructScalar:
    size = path.stat().st_size
    if not size:
        raise TfprobeError(f"{path} is empty")
    if size > MAX_FILE_BYTES:
        raise TfprobeError(f"{path} is over 2 GB, the limit of the trace format")
    try:
        space = _decoder().list_to_record_batch([path.read_bytes()]).to_struct_array()[0]
    except ValueError as error:
        raise TfprobeError(f"{path} is truncated, or is not an uncompressed .xplane.pb trace ({error})") from None
    if not any(plane["name"].as_py() for plane in space["planes"]):
        raise TfprobeError(f"{path} holds no host or device, so it is not a usable .xplane.pb trace")
    return space

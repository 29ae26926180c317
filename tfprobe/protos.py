"""Protobuf descriptors built at run time, so that no generated code ties tfprobe to one version of protobuf."""

from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool


def describe_messages(messages: Mapping[str, str]) -> Mapping[str, Any]:
    """Each message lists its fields as "number name type".

    A "*" after the type marks a repeated field, and a "?" one whose absence matters.
    """
    field_class = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="tfprobe.proto", package="tfprobe", syntax="proto3")
    for message_name, fields in messages.items():
        message = file.message_type.add(name=message_name)
        for declaration in fields.split(", "):
            number, name, marked_type = declaration.split()
            type_name = marked_type.rstrip("*?")
            label = field_class.LABEL_REPEATED if marked_type.endswith("*") else field_class.LABEL_OPTIONAL
            field = message.field.add(name=name, number=int(number), label=label)
            if type_name in messages:
                field.type, field.type_name = field_class.TYPE_MESSAGE, f".tfprobe.{type_name}"
            else:
                field.type = field_class.Type.Value(f"TYPE_{type_name.upper()}")
            if marked_type.endswith("?"):
                field.oneof_index, field.proto3_optional = len(message.oneof_decl), True
                message.oneof_decl.add(name=f"_{name}")
    return dict(descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString()).message_types_by_name)

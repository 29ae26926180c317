"""Reads the spool's files, each the rows that one process wrote for one table."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.json

from tfprobe.store.schema import LABEL, TABLES, TEXT

# Files are converted this much at a time, so that a long run needs no more memory than a short one.
CHUNK_BYTES = 16 << 20


def spool_files(folder: Path, table: str) -> Iterator[tuple[int, Path]]:
    """Each file of a table, with the pid of its writer."""
    for file in sorted(folder.glob(f"*.{table}.jsonl")):
        yield int(file.name.partition(".")[0]), file


def read_columns(file: Path, table: str) -> Iterator[dict[str, pa.ChunkedArray]]:
    types = {field.name: TEXT if field.type == LABEL else field.type for field in TABLES[table].schema}
    for lines in _whole_lines(file):
        schema = pa.schema([(name, pa.list_(types[name])) for name in json.loads(lines[0])])
        text = b"".join(lines)
        batches = pyarrow.json.read_json(
            pa.BufferReader(text),
            pyarrow.json.ReadOptions(block_size=len(text)),
            pyarrow.json.ParseOptions(explicit_schema=schema),
        )
        yield {name: batches[name].combine_chunks().flatten() for name in schema.names}


def read_records(file: Path) -> Iterator[dict[str, Any]]:
    """The rows of a small file that describes other files."""
    for lines in _whole_lines(file):
        for columns in map(json.loads, lines):
            yield from (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _whole_lines(file: Path) -> Iterator[list[bytes]]:
    """A killed process may leave half a line at the end."""
    with file.open("rb") as stream:
        while lines := [line for line in stream.readlines(CHUNK_BYTES) if line.endswith(b"\n")]:
            yield lines

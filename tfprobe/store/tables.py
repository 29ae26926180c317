"""Writes and reads a run's Arrow files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from tfprobe.store.run import Run
from tfprobe.store.schema import TABLES

ROWS_PER_BATCH = 1 << 17


@dataclass(frozen=True)
class Origin:
    host: str
    rank: int | None = None
    pid: int | None = None


def read_rows(run: Run, table: str, *columns: str) -> Iterator[dict[str, Any]]:
    """Some or all columns of a table that is small enough for a Python loop."""
    for file in run.table_files(table):
        rows = pa.ipc.open_file(file).read_all()
        yield from rows.select(columns or rows.column_names).to_pylist()


class TableWriter:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._files_written = 0

    def write(self, table: str, origin: Origin, columns: Mapping[str, Any], **constants: Any) -> None:
        """Add a file to a table. A column that is neither given nor constant is null."""
        length = len(next(iter(columns.values())))
        if not length:
            return
        schema = TABLES[table].schema
        constants = {**asdict(origin), **constants}
        arrays = [
            _as_type(columns[field.name], field.type)
            if field.name in columns
            else pa.repeat(pa.array([constants.get(field.name)], field.type)[0], length)
            for field in schema
        ]
        folder = self.run.tables / table
        folder.mkdir(parents=True, exist_ok=True)
        self._files_written += 1
        options = pa.ipc.IpcWriteOptions(compression="zstd", unify_dictionaries=True)
        with pa.ipc.new_file(folder / f"{self._files_written:06}.arrow", schema, options=options) as file:
            file.write_table(pa.table(arrays, schema=schema), ROWS_PER_BATCH)

    def write_rows(self, table: str, origin: Origin, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            names = {name for row in rows for name in row}
            self.write(table, origin, {name: [row.get(name) for row in rows] for name in names})


def _as_type(values: Any, arrow_type: pa.DataType) -> Any:
    return values.cast(arrow_type) if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, arrow_type)

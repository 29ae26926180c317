"""A DuckDB database within its memory limit, and the runs' Arrow files as its tables."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import duckdb
import pyarrow as pa

from tfprobe.analysis.config import DEFAULT_MEMORY_BYTES, chosen_memory_limit
from tfprobe.sizes import parse_size
from tfprobe.store.run import Run
from tfprobe.store.schema import TABLES
from tfprobe.store.tables import read_rows

# Each thread needs room of its own, which it cannot spill.
BYTES_PER_THREAD = 250 * 10**6
MAX_COPIED_BYTES = 10**6
_IO_THREADS = pa.io_thread_count()
# Each key, and the tables that hold all its values.
_KEYS = {"run": ("runs", "windows"), "host": ("runs", "windows"), "window_id": ("windows",)}
_NEEDED_PASSES = {
    *("expression_rewriter", "filter_pushdown", "empty_result_pullup", "cte_inlining", "deliminator"),
    *("join_order", "build_side_probe_side", "unused_columns", "column_lifetime"),
}


@contextlib.contextmanager
def connect() -> Iterator[duckdb.DuckDBPyConnection]:
    """An empty database that spills to a temporary folder what does not fit its memory limit."""
    with tempfile.TemporaryDirectory(prefix="tfprobe-") as spill:
        config: dict[str, Any] = {
            "temp_directory": spill,
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            # DuckDB takes an Arrow scan for one row, and would pair each of its rows with each of the other side's.
            "asof_loop_join_threshold": 0,
        }
        with duckdb.connect(config=config) as connection:
            # DuckDB's defaults follow the machine and the cgroup.
            room, cores = (setting(connection, name) for name in ("memory_limit", "threads"))
            limit = chosen_memory_limit() or min(parse_size(room, "DuckDB's memory limit"), DEFAULT_MEMORY_BYTES)
            threads = max(min(cores, limit // BYTES_PER_THREAD), 1)
            connection.execute(f"SET memory_limit = '{limit}B'; SET threads = {threads}")
            # Arrow unpacks files on these threads, and each keeps tens of MB that it has freed.
            pa.set_io_thread_count(min(max(threads // 2, 1), _IO_THREADS))
            try:
                yield without_progress_bar(connection)
            finally:
                pa.set_io_thread_count(_IO_THREADS)


def setting(connection: duckdb.DuckDBPyConnection, name: str) -> Any:
    return connection.execute(f"SELECT current_setting('{name}')").fetchall()[0][0]


def without_progress_bar(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    # In a notebook with no ipywidgets, DuckDB refuses even to turn off the bar that it cannot draw.
    with contextlib.suppress(duckdb.InvalidInputException):
        connection.execute("SET enable_progress_bar = false")
    return connection


def plain_keys(runs: Sequence[Run]) -> dict[str, str]:
    """Containers can give a job's workers one host name and pid. Each but the first then has its rank in its names."""
    twins: set[str] = set()
    for run in (run for run in runs if len(run.parts) > 1):
        first_ranks: dict[tuple[str, int], int] = {}
        for row in read_rows(run, "processes", "host", "pid", "rank"):
            if first_ranks.setdefault((row["host"], row["pid"]), row["rank"]) != row["rank"]:
                twins.add(f"({literal(run.name)}, {row['rank']})")
    is_twin = f"(run, rank) IN ({', '.join(sorted(twins))})"
    return {key: f"if({is_twin}, {key} || '#' || rank, {key})" for key in ("host", "window_id") if twins}


def enum_keys(connection: duckdb.DuckDBPyConnection, runs: Sequence[Run]) -> dict[str, str]:
    """Casts for the keys of nearly every join and sort. As enums they take a byte each."""
    if plain := plain_keys(runs):
        return plain
    stored = {table: _read(runs, table) for table in ("runs", "windows")}
    casts = {}
    for key, tables in _KEYS.items():
        values = sorted({value for table in tables for value in stored[table][key].to_pylist()} - {None})
        literals = ", ".join(map(literal, values))
        connection.execute(f"CREATE TYPE {key}_key AS ENUM ({literals})")
        # A key with one value need not be read at all.
        casts[key] = f"{literals if len(values) == 1 else key}::{key}_key"
    return casts


def has_enums(casts: Mapping[str, str]) -> bool:
    return "run" in casts


def portable_columns(connection: duckdb.DuckDBPyConnection, table: str, casts: Mapping[str, str]) -> str | None:
    """As CREATE TABLE takes them, in words that hold for any run. None if this run's enums cannot be told apart."""
    described = connection.execute(f"FROM {table} LIMIT 0").description or ()
    columns = ", ".join(f'"{name.replace(chr(34), chr(34) * 2)}" {kind}' for name, kind, *_ in described)
    if has_enums(casts):
        enums = connection.execute(f"SELECT {', '.join(f'NULL::{key}_key' for key in _KEYS)}").description or ()
        keys = {str(kind): key for key, (_, kind, *_) in zip(_KEYS, enums, strict=True)}
        if len(keys) < len(_KEYS):
            return None
        for enum, key in keys.items():
            columns = columns.replace(enum, f"{key}_key")
    return None if "ENUM(" in columns or '"NULL"' in columns else columns


def define_table(
    connection: duckdb.DuckDBPyConnection, runs: Sequence[Run], table: str, casts: Mapping[str, str]
) -> None:
    """A small table is copied in, since each scan through Arrow costs milliseconds. A large one stays in its files."""
    is_small = _is_small(runs, table)
    rows = connection.from_arrow(_Stream(_read(runs, table)) if is_small else _dataset(runs, table))
    if keys := [f"{cast} AS {key}" for key, cast in casts.items() if key in _schema(table).names]:
        rows = rows.project(f"* REPLACE ({', '.join(keys)})")
    (rows.create if is_small else rows.create_view)(table)


def plan_quickly(connection: duckdb.DuckDBPyConnection, runs: Sequence[Run]) -> None:
    """Most of the optimizer's passes take longer than they save on the shipped views."""
    passes = {name for (name,) in connection.execute("FROM duckdb_optimizers()").fetchall()} - _NEEDED_PASSES
    if not all(_is_small(runs, table) for table in ("events", "thread_samples")):
        # DuckDB takes an Arrow scan for one row, and would hash all its rows. The views put the larger side first.
        passes |= {"join_order", "build_side_probe_side"}
    connection.execute(f"SET disabled_optimizers = '{','.join(passes)}'")


def _is_small(runs: Sequence[Run], table: str) -> bool:
    return sum(file.stat().st_size for run in runs for file in run.table_files(table)) <= MAX_COPIED_BYTES


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


class _Stream:
    """Given a table itself, DuckDB would import pyarrow.dataset, which takes a tenth of a second."""

    def __init__(self, rows: pa.Table) -> None:
        self._rows = rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.__arrow_c_stream__(requested_schema)


@cache
def _schema(table: str) -> pa.Schema:
    return TABLES[table].schema.insert(0, pa.field("run", pa.string()))


def _read(runs: Sequence[Run], table: str) -> pa.Table:
    schema, parts = _schema(table), []
    for run in runs:
        for file in run.table_files(table):
            rows = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
            stored = dict(zip(rows.column_names, rows.columns, strict=True), run=pa.repeat(run.name, len(rows)))
            # An older release wrote fewer columns.
            columns = [stored[one.name] if one.name in stored else pa.nulls(len(rows), one.type) for one in schema]
            parts += pa.Table.from_arrays(columns, schema=schema).to_batches()
    return pa.Table.from_batches(parts, schema)


def _dataset(runs: Sequence[Run], table: str) -> Any:
    import pyarrow.dataset as ds
    from pyarrow.fs import LocalFileSystem

    files = [(str(file), ds.field("run") == run.name) for run in runs for file in run.table_files(table)]
    return ds.FileSystemDataset.from_paths(
        [path for path, _ in files],
        schema=_schema(table),
        format=ds.IpcFileFormat(),
        filesystem=LocalFileSystem(),
        partitions=[of_run for _, of_run in files],
    )

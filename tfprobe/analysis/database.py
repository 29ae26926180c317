"""Opens runs in DuckDB: each table is a view of its Arrow files, with a `run` column added."""

import contextlib
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

from tfprobe.analysis.library import library
from tfprobe.errors import TfprobeError
from tfprobe.store.run import Run
from tfprobe.store.schema import TABLES

ROWS_PER_FETCH = 10_000


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, runs: Sequence[Run]) -> None:
        self._connection = connection
        self._defined: set[str] = set()
        for table in TABLES:
            connection.register(table, _dataset(runs, table))
        connection.execute(library().macros)

    def define_views(self, names: Iterable[str], *, computed: bool = False) -> None:
        """Define views and all that they read. A computed one is a table, so that several rules share its work."""
        for name in names:
            if name not in self._defined:
                self._defined.add(name)
                sql = library().views[name].sql
                self.define_views(library().views_read_by(sql), computed=computed)
                self._connection.execute(f"CREATE TEMP {'TABLE' if computed else 'VIEW'} {name} AS\n{sql}")

    def set_variable(self, name: str, value: str | None) -> None:
        self._connection.execute(f"SET VARIABLE {name} = ?::VARCHAR", [value])

    def query(self, sql: str) -> pa.RecordBatchReader:
        """The rows of the last statement."""
        if not self._connection.extract_statements(sql):
            raise TfprobeError("the query is empty")
        relation = self._connection.sql(sql)
        return pa.table({}).to_reader() if relation is None else relation.to_arrow_reader(ROWS_PER_FETCH)

    def rows(self, sql: str) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.query(sql).read_all().to_pylist()
        return rows


@contextlib.contextmanager
def open_runs(runs: Sequence[Run]) -> Iterator[Database]:
    with tempfile.TemporaryDirectory(prefix="tfprobe-") as spill:
        config: dict[str, Any] = {
            "temp_directory": spill,
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
        }
        with duckdb.connect(config=config) as connection:
            # In a notebook with no ipywidgets, DuckDB refuses even to turn off the bar that it cannot draw.
            with contextlib.suppress(duckdb.InvalidInputException):
                connection.execute("SET enable_progress_bar = false")
            yield Database(connection, runs)


@contextlib.contextmanager
def sql_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, pa.ArrowException) as error:
        # What follows is a drawing of the place in the query, which needs several lines.
        cause = re.split(r"\n+LINE \d+:", str(error))[0]
        raise TfprobeError(f"{doing}: {cause}") from None


def _dataset(runs: Sequence[Run], table: str) -> ds.Dataset:
    files = [(str(file), ds.field("run") == run.name) for run in runs for file in run.table_files(table)]
    return ds.FileSystemDataset.from_paths(
        [path for path, _ in files],
        schema=TABLES[table].schema.insert(0, pa.field("run", pa.string())),
        format=ds.IpcFileFormat(),
        filesystem=LocalFileSystem(),
        partitions=[of_run for _, of_run in files],
    )

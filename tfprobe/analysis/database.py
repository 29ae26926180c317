"""Opens runs in DuckDB: each table is a view of its Arrow files, with a `run` column added."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

from tfprobe.analysis.config import DEFAULT_MEMORY_BYTES, MEMORY_VARIABLE, chosen_memory_limit
from tfprobe.analysis.library import library
from tfprobe.errors import QueryError, TfprobeError
from tfprobe.sizes import parse_size
from tfprobe.store.run import Run
from tfprobe.store.schema import TABLES

ROWS_PER_FETCH = 10_000
CONFINED_SPILL_BYTES = 2 * 10**9
# Each thread needs room of its own, which it cannot spill.
BYTES_PER_THREAD = 250 * 10**6
_READS_CATALOG = re.compile(r"show|pragma|describe|information_schema|\b(duckdb|pg|sqlite)_", re.IGNORECASE)
_MISTAKES = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException, duckdb.ConversionException)

Rows = list[dict[str, Any]]
Variables = Mapping[str, str | float | None]
_T = TypeVar("_T")


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._defined: set[str] = set()

    def _define_views(self, names: Iterable[str], as_tables: Container[str] = ()) -> None:
        """Define views and all that they read."""
        for name in library().with_dependencies(names):
            if name not in self._defined:
                self._defined.add(name)
                kind = "TABLE" if name in as_tables else "VIEW"
                self._connection.execute(f"CREATE {kind} {name} AS\n{library().views[name].sql}")

    def compute(self, views: Iterable[str]) -> None:
        """Keeps their rows, and those of all that they read, for queries that would compute them many times."""
        self._define_views(views, library().views)

    def set_variables(self, **values: str | float) -> None:
        set_variables(self._connection, values)

    def add_table(self, name: str, rows: pa.Table) -> None:
        self._connection.register(name, rows)

    def write_parquet(self, name: str, file: Path) -> None:
        self._connection.sql(f"FROM {name}").write_parquet(str(file), compression="zstd")

    def confine(self) -> None:
        """From here on, SQL reaches no file, extension or network, and cannot undo that. Arrow reads the run."""
        self._connection.execute(
            f"""SET max_temp_directory_size = '{CONFINED_SPILL_BYTES}B'; SET autoload_known_extensions = false;
            SET allow_persistent_secrets = false; SET enable_external_access = false; SET lock_configuration = true"""
        )

    def only_reads(self, sql: str) -> bool:
        return all(
            statement.type == duckdb.StatementType.SELECT for statement in self._connection.extract_statements(sql)
        )

    def query(self, sql: str) -> pa.RecordBatchReader:
        """The rows of the last statement."""
        if not self._connection.extract_statements(sql):
            raise TfprobeError("the query is empty")
        # Defining every view takes longer than most queries do.
        meant = library().views_meant_by(sql)
        self._define_views(meant, library().much_used_by(meant))
        if _READS_CATALOG.search(sql):
            self._define_views(library().public_views)
        relation = self._connection.sql(sql)
        return pa.table({}).to_reader() if relation is None else relation.to_arrow_reader(ROWS_PER_FETCH)

    def interruptibly(self, work: Callable[[], _T]) -> _T:
        """DuckDB can miss Ctrl-C in the thread that runs a query, so this one only waits."""
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(work)
            try:
                return future.result()
            finally:
                while not future.done():
                    self._connection.interrupt()
                    wait([future], timeout=0.1)

    def rows(self, sql: str) -> Rows:
        rows: Rows = self.query(sql).read_all().to_pylist()
        return rows


@contextlib.contextmanager
def open_runs(runs: Sequence[Run]) -> Iterator[Database]:
    with connect() as connection:
        for table in TABLES:
            connection.from_arrow(dataset(runs, table)).create_view(table)
        connection.execute(library().macros)
        yield Database(connection)


@contextlib.contextmanager
def connect() -> Iterator[duckdb.DuckDBPyConnection]:
    """An empty database that spills to a temporary folder what does not fit its memory limit."""
    with tempfile.TemporaryDirectory(prefix="tfprobe-") as spill:
        config: dict[str, Any] = {
            "temp_directory": spill,
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
        }
        with duckdb.connect(config=config) as connection:
            # DuckDB's defaults follow the machine and the cgroup.
            room, cores = (setting(connection, name) for name in ("memory_limit", "threads"))
            limit = chosen_memory_limit() or min(parse_size(room, "DuckDB's memory limit"), DEFAULT_MEMORY_BYTES)
            threads = max(min(cores, limit // BYTES_PER_THREAD), 1)
            connection.execute(f"SET memory_limit = '{limit}B'; SET threads = {threads}")
            yield without_progress_bar(connection)


def setting(connection: duckdb.DuckDBPyConnection, name: str) -> Any:
    return connection.execute(f"SELECT current_setting('{name}')").fetchall()[0][0]


def set_variables(connection: duckdb.DuckDBPyConnection, variables: Variables) -> None:
    for name, value in variables.items():
        connection.execute(f"SET VARIABLE {name} = ?{'::VARCHAR' * (value is None)}", [value])


def without_progress_bar(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    # In a notebook with no ipywidgets, DuckDB refuses even to turn off the bar that it cannot draw.
    with contextlib.suppress(duckdb.InvalidInputException):
        connection.execute("SET enable_progress_bar = false")
    return connection


@contextlib.contextmanager
def sql_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        cause = str(error).splitlines()[0]
        raise TfprobeError(f"{doing}: {cause} Raise {MEMORY_VARIABLE}, or make room in TMPDIR") from None
    except (duckdb.Error, pa.ArrowException) as error:
        # What follows is a drawing of the place in the query, which needs several lines.
        cause = re.split(r"\n+LINE \d+:", str(error))[0]
        is_mistake = isinstance(error, _MISTAKES)
        raise (QueryError if is_mistake else TfprobeError)(f"{doing}: {cause}") from None


def dataset(runs: Sequence[Run], table: str) -> ds.Dataset:
    files = [(str(file), ds.field("run") == run.name) for run in runs for file in run.table_files(table)]
    return ds.FileSystemDataset.from_paths(
        [path for path, _ in files],
        schema=TABLES[table].schema.insert(0, pa.field("run", pa.string())),
        format=ds.IpcFileFormat(),
        filesystem=LocalFileSystem(),
        partitions=[of_run for _, of_run in files],
    )

"""Answers SQL about some runs. A table, view or macro is defined when a query first names it."""

import contextlib
import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

import duckdb
import pyarrow as pa

from tfprobe.analysis.config import MEMORY_VARIABLE
from tfprobe.analysis.connection import connect, plan_quickly, setting, without_progress_bar
from tfprobe.analysis.library import library, names_in, names_read_by
from tfprobe.analysis.questions import Answers, Query, Rows, Variables
from tfprobe.analysis.tables import Tables
from tfprobe.errors import QueryError, TfprobeError
from tfprobe.model.tables import model_tables
from tfprobe.progress import Advance, unseen
from tfprobe.store.run import Run
from tfprobe.store.schema import TABLES

ROWS_PER_FETCH = 10_000
CONFINED_SPILL_BYTES = 2 * 10**9
# Planning a query takes one core, and often longer than running it.
MAX_QUERIES_AT_ONCE = 4
_EXPLAIN = re.compile(r"^(\s|--.*\n)*EXPLAIN\b(\s+ANALY[SZ]E\b)?", re.IGNORECASE)
# These list the tables, or name one only as they run.
_MAY_READ_ANY = re.compile(r"pragma\w*|information_schema|(duckdb|pg|sqlite)_\w+|query|query_table|tables")
_MISTAKES = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException, duckdb.ConversionException)
_T = TypeVar("_T")


def public_names() -> list[str]:
    """Of the tables and views."""
    return [*sorted([*model_tables(), *library().public_views]), *TABLES]


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, runs: Sequence[Run]) -> None:
        self._connection, self._tables = connection, Tables(runs)
        self._variables: dict[str, str | float | None] = {}
        self._defined: set[str] = set()
        self._cursors: set[duckdb.DuckDBPyConnection] = set()

    def define(self, names: Iterable[str]) -> None:
        """Those that are known, and all that they read."""
        for name in sorted(names):
            if name in self._defined:
                continue
            if name in self._tables:
                self._tables.define(self._connection, name)
            elif sql := library().sql.get(name):
                self.define(names_read_by(sql) - {name})
                # A private view serves several queries of one command, so it is worked out once.
                kind = "TABLE" if name.startswith("_") else "VIEW"
                self._connection.execute(sql if name in library().macros else f"CREATE {kind} {name} AS\n{sql}")
            self._defined.add(name)

    def answer(self, queries: Sequence[Query], advance: Advance = unseen) -> Answers:
        """`advance` is given parts that add up to 1."""
        with ThreadPoolExecutor(min(setting(self._connection, "threads"), MAX_QUERIES_AT_ONCE)) as pool:
            try:
                answers = {}
                for query in queries:
                    self._define_for(query.sql)
                    answers[query] = pool.submit(self._run, query)
                    advance(1 / len(queries))
                return {query: future.result() for query, future in answers.items()}
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                self._interrupt()

    def query(self, sql: str) -> pa.RecordBatchReader:
        """The rows of the last statement, as they come."""
        if not self._connection.extract_statements(sql):
            raise TfprobeError("the query is empty")
        self._define_for(sql)
        relation = self._connection.sql(sql)
        return pa.table({}).to_reader() if relation is None else relation.to_arrow_reader(ROWS_PER_FETCH)

    def rows(self, sql: str) -> Rows:
        rows: Rows = self.query(sql).read_all().to_pylist()
        return rows

    def set_variables(self, **values: str | float | None) -> None:
        """Before any view is defined, since views read them too."""
        self._variables |= values
        _set_variables(self._connection, values)

    def add_table(self, name: str, rows: pa.Table) -> None:
        self._defined.add(name)
        self._connection.register(name, rows)

    def write_parquet(self, name: str, file: Path) -> None:
        self.define([name])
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

    def only_queries(self, sql: str) -> bool:
        """As only_reads, with EXPLAIN and PIVOT. DuckDB makes several statements of a PIVOT, some with no text."""
        for statement in self._connection.extract_statements(sql):
            if statement.type != duckdb.StatementType.SELECT and (text := statement.query.strip().rstrip(";")):
                try:
                    self._connection.extract_statements(f"FROM ({_EXPLAIN.sub('', text)}\n)")
                except duckdb.ParserException:
                    return False
        return True

    def interruptibly(self, work: Callable[[], _T]) -> _T:
        """DuckDB can miss Ctrl-C in the thread that runs a query, so this one only waits."""
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(work)
            try:
                return future.result()
            finally:
                while not future.done():
                    self._interrupt()
                    wait([future], timeout=0.1)

    def _interrupt(self) -> None:
        for connection in (self._connection, *self._cursors.copy()):
            # It may have ended just now.
            with contextlib.suppress(duckdb.ConnectionException):
                connection.interrupt()

    def _define_for(self, query: str) -> None:
        names = names_read_by(query) if library().is_shipped(query) else names_in(query)
        if not library().is_shipped(query) and any(map(_MAY_READ_ANY.fullmatch, names)):
            names.update(public_names(), library().macros)
        self.define(names)

    def _run(self, query: Query) -> Rows:
        # Its own connection keeps a rule's variables and macros from the others.
        with self._connection.cursor() as cursor, sql_errors(query.failure):
            self._cursors.add(cursor)
            _set_variables(without_progress_bar(cursor), self._variables)
            if not library().is_shipped(query.sql) and not cursor.extract_statements(query.sql):
                raise duckdb.InvalidInputException("the query is empty")
            # cursor.sql() would plan the query twice.
            names = [name for name, *_ in cursor.execute(query.sql).description or ()]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


@contextlib.contextmanager
def open_runs(runs: Sequence[Run]) -> Iterator[Database]:
    with connect() as connection:
        yield Database(connection, runs)


def work_out(runs: Sequence[Run], queries: Sequence[Query], variables: Variables, advance: Advance) -> Answers:
    with connect() as connection, sql_errors(f"{' or '.join(run.name for run in runs)} could not be read"):
        plan_quickly(connection)
        database = Database(connection, runs)
        database.set_variables(**variables)
        return database.answer(queries, advance)


@contextlib.contextmanager
def sql_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        cause = str(error).splitlines()[0]
        raise TfprobeError(f"{doing}: {cause} Raise {MEMORY_VARIABLE}, or make room in TMPDIR") from None
    except (duckdb.Error, pa.ArrowException) as error:
        # What follows is a drawing of the place in the query, which needs several lines.
        cause = _with_suggestion(re.split(r"\n+LINE \d+:", str(error))[0])
        is_mistake = isinstance(error, _MISTAKES)
        raise (QueryError if is_mistake else TfprobeError)(f"{doing}: {cause}") from None


def _with_suggestion(cause: str) -> str:
    """DuckDB can suggest only the few tables that are defined."""
    missing = re.match(r".*Table with name (.+) does not exist!", cause)
    if not missing:
        return cause
    near = difflib.get_close_matches(missing[1].strip('"').lower(), public_names(), n=1)
    return f'{missing[0]} Did you mean "{near[0]}"?' if near else f"{missing[0]} tfprobe schema lists them."


def _set_variables(connection: duckdb.DuckDBPyConnection, variables: Variables) -> None:
    for name, value in variables.items():
        connection.execute(f"SET VARIABLE {name} = ?{'::VARCHAR' * (value is None)}", [value])

"""Answers queries about some runs. Each view that they read is computed once, as a table, several at a time."""

import contextlib
import difflib
import graphlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

import duckdb
import pyarrow as pa

from tfprobe.analysis.answers import Answers, Query, Rows, Variables
from tfprobe.analysis.cache import key_of, recall, remember
from tfprobe.analysis.config import MEMORY_VARIABLE
from tfprobe.analysis.connection import (
    connect,
    define_table,
    enum_keys,
    has_enums,
    plain_keys,
    plan_quickly,
    portable_columns,
    setting,
    without_progress_bar,
)
from tfprobe.analysis.emptiness import holds
from tfprobe.analysis.library import library
from tfprobe.errors import QueryError, TfprobeError
from tfprobe.progress import Advance, unseen
from tfprobe.store.run import Run
from tfprobe.store.schema import TABLES

ROWS_PER_FETCH = 10_000
CONFINED_SPILL_BYTES = 2 * 10**9
# Planning a query takes one core, and often longer than running it.
MAX_QUERIES_AT_ONCE = 4
# From this size, a view is dropped as soon as the last of the queries that were asked has no more need of it.
LARGE_ROWS = 50_000
_EXPLAIN = re.compile(r"^(\s|--.*)*+EXPLAIN\b(\s+ANALY[SZ]E\b)?", re.IGNORECASE)
_MISTAKES = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException, duckdb.ConversionException)


# A query to answer, or the name of something in the library to define.
_Task = Query | str
_T = TypeVar("_T")


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, runs: Sequence[Run], casts: Mapping[str, str]) -> None:
        self._connection, self._runs, self._casts = connection, runs, casts
        self._variables: dict[str, str | float | None] = {}
        self._defined: set[str] = set()
        self._empty: set[str] = set()
        self._large: set[str] = set()
        self._columns: dict[str, str] = {}
        self._running: dict[Future[Rows], tuple[_Task, duckdb.DuckDBPyConnection]] = {}

    def compute(self, views: Iterable[str]) -> None:
        self._evaluate(views, {}, unseen)

    def answer(self, queries: Iterable[Query], advance: Advance = unseen) -> Answers:
        """`advance` is given parts that add up to 1."""
        return self._evaluate((), {query: library().needed_by(query.sql) for query in queries}, advance)

    def query(self, sql: str) -> pa.RecordBatchReader:
        """The rows of the last statement, as they come."""
        if not self._connection.extract_statements(sql):
            raise TfprobeError("the query is empty")
        self.compute(library().needed_by(sql))
        relation = self._connection.sql(sql)
        return pa.table({}).to_reader() if relation is None else relation.to_arrow_reader(ROWS_PER_FETCH)

    def rows(self, sql: str) -> Rows:
        rows: Rows = self.query(sql).read_all().to_pylist()
        return rows

    def set_variables(self, **values: str | float | None) -> None:
        """Before any view is computed, since views read them too."""
        self._variables |= values
        _set_variables(self._connection, values)

    def add_table(self, name: str, rows: pa.Table) -> None:
        self._connection.register(name, rows)

    def write_parquet(self, name: str, file: Path) -> None:
        self.compute([name])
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
        for connection in (self._connection, *(cursor for _, cursor in self._running.copy().values())):
            # It may have ended just now.
            with contextlib.suppress(duckdb.ConnectionException):
                connection.interrupt()

    def _evaluate(self, names: Iterable[str], queries: Mapping[Query, set[str]], advance: Advance) -> Answers:
        needs: dict[_Task, set[str]] = {query: own - self._defined for query, own in queries.items()}
        needs |= self._plan({*names}.union(*queries.values())).items()
        order: graphlib.TopologicalSorter[_Task] = graphlib.TopologicalSorter(needs)
        order.prepare()
        answers, share = {}, 1 / max(len(needs), 1)
        with ThreadPoolExecutor(min(setting(self._connection, "threads"), MAX_QUERIES_AT_ONCE)) as pool:
            try:
                while order.is_active():
                    for task in order.get_ready():
                        # Its own connection keeps a rule's variables and macros from the others.
                        cursor = self._connection.cursor()
                        self._running[pool.submit(self._run, cursor, task)] = task, cursor
                    for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                        task, cursor = self._running.pop(future)
                        cursor.close()
                        rows = future.result()
                        if isinstance(task, Query):
                            answers[task] = rows
                        else:
                            self._defined.add(task)
                        order.done(task)
                        if queries:
                            self._drop_unneeded(task, needs)
                        advance(share)
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                if self._running:
                    self._interrupt()
                    self._running.clear()
        return answers

    def _drop_unneeded(self, done: _Task, needs: dict[_Task, set[str]]) -> None:
        # A macro reads its tables only when it is called.
        if done not in library().macros:
            for name in needs.pop(done) & self._large:
                if not any(name in reads for reads in needs.values()):
                    self._connection.execute(f"DROP TABLE {name}")
                    self._defined.remove(name)

    def _plan(self, wanted: set[str]) -> dict[str, set[str]]:
        """What is still to be defined, each with what it waits for. A view that must be empty waits for nothing."""
        graph = library().graph(wanted)
        for name in graphlib.TopologicalSorter(graph).static_order():
            has_no_files = name in TABLES and not any(run.table_files(name) for run in self._runs)
            if has_no_files or holds(library().empty_if(name), self._empty):
                self._empty.add(name)
        needs: dict[str, set[str]] = {}
        pending = wanted - self._defined
        while pending:
            name = pending.pop()
            needs[name] = set() if name in self._empty and self._columns_of(name) else graph[name] - self._defined
            pending |= needs[name] - needs.keys()
        return needs

    def _run(self, cursor: duckdb.DuckDBPyConnection, task: _Task) -> Rows:
        if isinstance(task, str):
            self._define(cursor, task)
            return []
        _set_variables(without_progress_bar(cursor), self._variables)
        with sql_errors(task.failure):
            if not library().is_shipped(task.sql) and not cursor.extract_statements(task.sql):
                raise duckdb.InvalidInputException("the query is empty")
            # cursor.sql() would plan the query twice.
            names = [name for name, *_ in cursor.execute(task.sql).description or ()]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def _define(self, cursor: duckdb.DuckDBPyConnection, name: str) -> None:
        if name in library().macros:
            cursor.execute(library().macros[name])
            return
        is_empty = name in self._empty or holds(library().empty_if(name), self._empty)
        if is_empty and (columns := self._columns_of(name)):
            cursor.execute(f"CREATE TABLE {name} ({columns})")
            self._empty.add(name)
            return
        if name in TABLES:
            define_table(without_progress_bar(cursor), self._runs, name, self._casts)
        else:
            _set_variables(without_progress_bar(cursor), self._variables)
            ((rows,),) = cursor.execute(f"CREATE TABLE {name} AS\n{library().sql[name]}").fetchall()
            if not rows:
                self._empty.add(name)
            elif rows >= LARGE_ROWS:
                self._large.add(name)
        if is_empty and (columns := portable_columns(cursor, name, self._casts)):
            remember(self._key(name), columns)

    def _columns_of(self, name: str) -> str | None:
        """As an earlier run found them. They are held, since a plan counts on them and the cache may drop them."""
        if name not in self._columns and (columns := recall(self._key(name))):
            self._columns[name] = columns
        return self._columns.get(name)

    def _key(self, name: str) -> str:
        """All that the types of its columns depend on."""
        variables = [
            (variable, isinstance(value, str | None) or type(value)) for variable, value in self._variables.items()
        ]
        return key_of("columns", library().fingerprint(name), has_enums(self._casts), sorted(variables))


@contextlib.contextmanager
def open_runs(runs: Sequence[Run]) -> Iterator[Database]:
    """Its keys are plain text, as a user's SQL expects."""
    with connect() as connection:
        yield Database(connection, runs, plain_keys(runs))


def work_out(runs: Sequence[Run], queries: Sequence[Query], variables: Variables, advance: Advance) -> Answers:
    with connect() as connection, sql_errors(f"{' or '.join(run.name for run in runs)} could not be read"):
        plan_quickly(connection, runs)
        database = Database(connection, runs, enum_keys(connection, runs))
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
    near = difflib.get_close_matches(missing[1].strip('"').lower(), [*TABLES, *library().public_views], n=1)
    return f'{missing[0]} Did you mean "{near[0]}"?' if near else f"{missing[0]} tfprobe schema lists them."


def _set_variables(connection: duckdb.DuckDBPyConnection, variables: Variables) -> None:
    for name, value in variables.items():
        connection.execute(f"SET VARIABLE {name} = ?{'::VARCHAR' * (value is None)}", [value])

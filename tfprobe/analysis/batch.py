"""Answers many queries about some runs, several at a time. Each view that they read is computed once, as a table."""

import graphlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import NamedTuple

import duckdb

from tfprobe.analysis.database import (
    Rows,
    Variables,
    connect,
    dataset,
    set_variables,
    setting,
    sql_errors,
    without_progress_bar,
)
from tfprobe.analysis.library import Folder, library, shipped_queries
from tfprobe.progress import Advance, progress, unseen
from tfprobe.store.run import Run
from tfprobe.store.schema import TABLES

# Planning a query takes one core, and often longer than running it.
MAX_QUERIES_AT_ONCE = 4
# Nearly every join and sort has these keys. As enums they take a byte each.
_KEYS = {
    "run": "SELECT run FROM stored.runs UNION SELECT run FROM stored.windows",
    "host": "SELECT host FROM stored.runs UNION SELECT host FROM stored.windows",
    "window_id": "SELECT DISTINCT window_id FROM stored.windows",
}


class Query(NamedTuple):
    sql: str
    # How the message of its failure begins.
    failure: str


Answers = dict[Query, Rows]


def answer(runs: Sequence[Run], queries: Sequence[Query], variables: Variables, advance: Advance = unseen) -> Answers:
    """`advance` is given parts that add up to 1."""
    unreadable = f"{' or '.join(run.name for run in runs)} could not be read"
    views = library().with_dependencies(view for query in queries for view in library().views_read_by(query.sql))
    computing = {name: Query(f"CREATE TABLE {name} AS\n{library().views[name].sql}", unreadable) for name in views}
    needs = {
        query: [computing[name] for name in library().views_read_by(query.sql)]
        for query in (*computing.values(), *queries)
    }
    with connect() as connection:
        with sql_errors(unreadable):
            _define_tables(connection, runs)
        return _in_parallel(connection, needs, variables, lambda: advance(1 / len(needs)))


def answer_folder(runs: Sequence[Run], folder: Folder, variables: Variables) -> dict[str, Rows]:
    """Each of the queries that compare runs, by its name."""
    queries = {name: Query(sql, "the runs could not be compared") for name, sql in shipped_queries(folder).items()}
    with progress("Comparing", 1) as advance:
        answers = answer(runs, list(queries.values()), variables, advance)
    return {name: answers[query] for name, query in queries.items()}


def _define_tables(connection: duckdb.DuckDBPyConnection, runs: Sequence[Run]) -> None:
    connection.execute("CREATE SCHEMA stored; USE stored")
    for table in TABLES:
        connection.from_arrow(dataset(runs, table)).create_view(table)
    connection.execute("USE main")
    casts, statements = {}, []
    for key, values in _KEYS.items():
        connection.execute(f"CREATE TYPE {key}_key AS ENUM ({values} ORDER BY 1)")
        # A key with one value need not be read at all.
        is_constant = len(connection.execute(f"SELECT unnest(enum_range(NULL::{key}_key))").fetchall()) == 1
        casts[key] = f"enum_first(NULL::{key}_key)" if is_constant else key
    for table, columns in TABLES.items():
        keys = ", ".join(f"{casts[key]}::{key}_key AS {key}" for key in _KEYS if key in ("run", *columns.schema.names))
        # The optimizer drops whatever reads a table that it knows to be empty.
        has_rows = any(run.table_files(table) for run in runs)
        statements.append(f"CREATE VIEW {table} AS SELECT * REPLACE ({keys}) FROM stored.{table} WHERE {has_rows}")
    connection.execute(";\n".join([*statements, library().macros]))


def _in_parallel(
    connection: duckdb.DuckDBPyConnection,
    needs: Mapping[Query, Sequence[Query]],
    variables: Variables,
    count_one: Callable[[], None],
) -> Answers:
    order, answers = graphlib.TopologicalSorter(needs), {}
    order.prepare()
    running: dict[Future[Rows], tuple[Query, duckdb.DuckDBPyConnection]] = {}
    with ThreadPoolExecutor(min(setting(connection, "threads"), MAX_QUERIES_AT_ONCE)) as pool:
        try:
            while order.is_active():
                for query in order.get_ready():
                    # Its own connection keeps a rule's variables and macros from the others.
                    cursor = connection.cursor()
                    running[pool.submit(_rows, cursor, query, variables)] = query, cursor
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    query, cursor = running.pop(future)
                    answers[query] = future.result()
                    cursor.close()
                    order.done(query)
                    count_one()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for _, cursor in running.values():
                cursor.interrupt()
    return answers


def _rows(cursor: duckdb.DuckDBPyConnection, query: Query, variables: Variables) -> Rows:
    with sql_errors(query.failure):
        without_progress_bar(cursor)
        set_variables(cursor, variables)
        if not cursor.extract_statements(query.sql):
            raise duckdb.InvalidInputException("the query is empty")
        # cursor.sql() would plan the query twice.
        names = [name for name, *_ in cursor.execute(query.sql).description or ()]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

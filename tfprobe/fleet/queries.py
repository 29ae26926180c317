"""A query on many runs: on all of them together, or on each alone with a second query over the results."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence

import pyarrow as pa

from tfprobe.analysis.database import Database, open_runs, sql_errors
from tfprobe.fleet.mapping import Damaged, each
from tfprobe.fleet.sources import Source
from tfprobe.progress import progress
from tfprobe.store.run import Run

_FAILED, _COMBINE_FAILED = "the query failed", "the query of --combine failed"
Answer = tuple[Database, pa.RecordBatchReader]


@contextlib.contextmanager
def together(sources: Sequence[Source], sql: str) -> Iterator[Answer]:
    runs, damaged = each(sources, lambda run: run)
    with open_runs(runs) as database, sql_errors(_FAILED):
        with progress("Querying"):
            rows = database.interruptibly(lambda: database.query(sql))
        yield database, _with_damaged(rows, damaged)


@contextlib.contextmanager
def apart(sources: Sequence[Source], sql: str, combine: str | None, scheduler: str | None) -> Iterator[Answer]:
    with open_runs([]) as database:
        with sql_errors(_FAILED):
            # A typo should not wait for a thousand runs.
            sample = _labelled(database.query(sql).read_all(), "") if database.only_reads(sql) else None
        with sql_errors(_COMBINE_FAILED):
            if sample is not None and combine and database.only_reads(combine):
                database.add_table("results", sample.slice(0, 0))
                database.query(combine)
        tables, damaged = each(sources, functools.partial(_rows_of, sql), scheduler)
        with sql_errors(_COMBINE_FAILED if combine else _FAILED):
            results = pa.concat_tables(tables, promote_options="permissive")
            if combine:
                database.add_table("results", results)
            rows = database.interruptibly(lambda: database.query(combine)) if combine else results.to_reader()
            yield database, _with_damaged(rows, damaged)


def _rows_of(sql: str, run: Run) -> pa.Table:
    with open_runs([run]) as database, sql_errors(f"{_FAILED} on {run.name}"):
        return _labelled(database.interruptibly(lambda: database.query(sql).read_all()), run.name)


def _labelled(rows: pa.Table, name: str) -> pa.Table:
    return rows if "run" in rows.column_names else rows.add_column(0, "run", pa.repeat(name, len(rows)))


def _with_damaged(rows: pa.RecordBatchReader, damaged: Sequence[Damaged]) -> pa.RecordBatchReader:
    """A last row for each, in the columns run and error. Those are added where the query has no such text."""
    if not damaged:
        return rows
    told = {"run": [one.run for one in damaged], "error": [one.error for one in damaged]}
    added = [pa.field(name, pa.string()) for name in told if pa.field(name, pa.string()) not in list(rows.schema)]
    schema = pa.schema([*rows.schema, *added])
    widened = (
        pa.record_batch([*batch.columns, *(pa.nulls(len(batch), pa.string()) for _ in added)], schema=schema)
        for batch in rows
    )
    last = [
        pa.array(told[field.name])
        if field.name in told and field.type == pa.string()
        else pa.nulls(len(damaged), field.type)
        for field in schema
    ]
    return pa.RecordBatchReader.from_batches(schema, itertools.chain(widened, [pa.record_batch(last, schema=schema)]))

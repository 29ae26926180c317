"""Answers a query from the tab's SQL console."""

import itertools
import math
import re
from typing import Any

import pyarrow as pa

from tfprobe.analysis.database import open_runs, public_names, sql_errors
from tfprobe.errors import TfprobeError
from tfprobe.report.json_values import jsonable, to_json
from tfprobe.report.terminal.rows import is_number, python_rows
from tfprobe.store.run import Run

MAX_ROWS, MAX_CELLS, MAX_CELL_CHARACTERS = 1000, 50_000, 1000
# JavaScript rounds larger integers, such as times in nanoseconds.
_MAX_EXACT = 2**53
_SHOW_TABLES = re.compile(r"(\s|--.*\n)*SHOW\s+TABLES[\s;]*", re.IGNORECASE)
_READ_ONLY = "the console is read-only: it takes SELECT, FROM, WITH, PIVOT, EXPLAIN, DESCRIBE, SUMMARIZE and SHOW"


def answer(run: Run, sql: str) -> dict[str, Any]:
    # DuckDB could list the tables only once it had read them all.
    if _SHOW_TABLES.fullmatch(sql):
        return _table(pa.table({"name": sorted(public_names())}).to_reader())
    with open_runs([run]) as database, sql_errors("the query failed"):
        database.confine()
        if not database.only_queries(sql):
            raise TfprobeError(_READ_ONLY)
        reader = database.query(sql)
        if reader.schema.names == ["explain_key", "explain_value"]:
            return {"plan": "\n".join(map(str, reader.read_all()["explain_value"])).splitlines()}
        return _table(reader)


def _table(reader: pa.RecordBatchReader) -> dict[str, Any]:
    limit = min(MAX_ROWS, MAX_CELLS // max(len(reader.schema), 1))
    rows = [list(map(_cell, row)) for row in itertools.islice(python_rows(reader), limit + 1)]
    columns = [{"name": field.name, "is_number": is_number(field)} for field in reader.schema]
    return {"columns": columns, "rows": rows[:limit], "is_cut": len(rows) > limit}


def _cell(stored: Any) -> Any:
    """A number that JSON or JavaScript cannot hold goes as text."""
    if isinstance(stored, float) and not math.isfinite(stored):
        return "NaN" if math.isnan(stored) else "-" * (stored < 0) + "Infinity"
    value = jsonable(stored)
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) <= _MAX_EXACT):
        return value
    text = value if isinstance(value, str) else to_json(value, ensure_ascii=False)
    return text[:MAX_CELL_CHARACTERS] + "…" * (len(text) > MAX_CELL_CHARACTERS)

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tfprobe.cli.options import runs_at
from tfprobe.errors import TfprobeError


class RowFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"


def sql(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN...] [QUERY]", help="RUN defaults to the latest run.")
    ] = None,
    file: Annotated[Path | None, typer.Option(metavar="F", help="Read the query from this file.")] = None,
    saved: Annotated[str | None, typer.Option(metavar="NAME", help="Show one of the views in `schema`.")] = None,
    output_format: Annotated[RowFormat, typer.Option("--format", help="How to print the rows.")] = RowFormat.TEXT,
) -> None:
    """Query runs with DuckDB SQL."""
    from tfprobe.analysis.database import open_runs, sql_errors
    from tfprobe.analysis.library import library
    from tfprobe.analysis.sql_file import read_text
    from tfprobe.progress import progress
    from tfprobe.report import rows

    paths = list(words or [])
    if file and saved:
        raise TfprobeError("give --file or --saved, not both")
    if file:
        query = read_text(file)
    elif saved:
        query = library().saved_query(saved)
    elif paths and not os.path.isdir(paths[-1]):
        query = paths.pop()
    else:
        raise TfprobeError('give a query, such as "FROM steps", or --file or --saved')

    write = {RowFormat.TEXT: rows.write_table, RowFormat.JSON: rows.write_json, RowFormat.CSV: rows.write_csv}
    with open_runs(runs_at([Path(path) for path in paths])) as database, sql_errors("the query failed"):
        with progress("Querying"):
            result = database.interruptibly(lambda: database.query(query))
        database.interruptibly(lambda: write[output_format](result, sys.stdout))

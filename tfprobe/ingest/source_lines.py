"""The text of the lines that a finding can blame. A report then shows the code as it ran, and opens no other file."""

from tfprobe.ingest.source import Sources
from tfprobe.store.run import Run
from tfprobe.store.schema import TABLES
from tfprobe.store.tables import distinct_rows

MAX_CHARACTERS = 200


def source_lines(run: Run, sources: Sources) -> dict[str, str]:
    tables = [name for name, table in TABLES.items() if "line" in table.schema.names]
    sites = {site for table in tables for site in distinct_rows(run, table, "file", "line")}
    return {
        f"{file}:{line}": sources.line(file, line).strip()[:MAX_CHARACTERS] for file, line in sorted(filter(all, sites))
    }

"""The text of the statements that a finding can blame, so that a report shows the code as it ran."""

from tfprobe.ingest.source import Sources
from tfprobe.store.run import Run
from tfprobe.store.schema import TABLES
from tfprobe.store.tables import distinct_rows

MAX_CHARACTERS = 200


def source_lines(run: Run, sources: Sources) -> dict[str, str]:
    tables = [name for name, table in TABLES.items() if "line" in table.schema.names]
    sites = {site for table in tables for site in distinct_rows(run, table, "file", "line")}
    lines = {(file, number) for file, line in filter(all, sites) for number in sources.statement(file, line)}
    return {f"{file}:{line}": sources.line(file, line).rstrip()[:MAX_CHARACTERS] for file, line in sorted(lines)}

"""The text of the statements that a report can show, as they ran and without their secrets."""

from collections import Counter, defaultdict

from tfprobe.ingest.source import Sources
from tfprobe.store.arrow_files import distinct_rows, read_file, read_rows
from tfprobe.store.masked_code import masked_code
from tfprobe.store.run import Run
from tfprobe.store.schema import TABLES

MAX_CHARACTERS, MAX_IMPORTS = 200, 30


def source_lines(run: Run, sources: Sources) -> dict[str, str]:
    tables = [name for name, table in TABLES.items() if "line" in table.schema.names and name != "spans"]
    numbers, held = defaultdict[str, set[int]](set), held_names(run)
    sites = {site for table in tables for site in distinct_rows(run, table, "file", "line")} | calling_lines(run)
    for file, line in filter(all, sites | _timed_lines(run)):
        numbers[file].update(sources.statement(file, line))
    return {
        f"{file}:{number}": text
        for file in sorted(numbers)
        for number, text in _masked_lines(sources, file, numbers[file], held).items()
    }


def _timed_lines(run: Run) -> set[tuple[str, int]]:
    """Those of spans. Of imports only the slowest: a large project has thousands, in as many files to parse."""
    others, importing = set[tuple[str, int]](), Counter[tuple[str, int]]()
    for file in run.table_files("spans"):
        rows = read_file(file, "spans", ("kind", "file", "line", "busy_ns"))
        for row in rows.group_by(["kind", "file", "line"]).aggregate([("busy_ns", "sum")]).to_pylist():
            if row["kind"] == "import":
                importing[row["file"], row["line"]] += row["busy_ns_sum"] or 0
            else:
                others.add((row["file"], row["line"]))
    return others | {site for site, _ in importing.most_common(MAX_IMPORTS)}


def calling_lines(run: Run) -> set[tuple[str, int]]:
    return {(one["file"], one["line"]) for row in read_rows(run, "call_paths", "callers") for one in row["callers"]}


def held_names(run: Run) -> set[str]:
    """Those of layers and metrics. A line that hid them would only be harder to match with its finding."""
    return {name for table in ("components", "metrics") for (name,) in distinct_rows(run, table, "name")}


def _masked_lines(sources: Sources, file: str, numbers: set[int], held: set[str]) -> dict[int, str]:
    def statement_at(number: int) -> str:
        return "\n".join(sources.line(file, near) for near in sources.statement(file, number))

    lines = masked_code(sources.text(file), held, {number: statement_at(number) for number in numbers}).split("\n")
    return {number: "".join(lines[number - 1 : number]).rstrip()[:MAX_CHARACTERS] for number in sorted(numbers)}

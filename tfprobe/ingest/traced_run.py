"""Turns the spool of a program that has ended into the run's tables and manifest."""

import shutil
from collections.abc import Iterator
from typing import Any

from tfprobe.errors import TfprobeError
from tfprobe.ingest import pyspy, scalene, spool, xspace
from tfprobe.ingest.holder_lines import holder_lines
from tfprobe.ingest.source_lines import source_lines
from tfprobe.ingest.xspace_proto import decode
from tfprobe.store.run import TRACE_SUFFIX, Run
from tfprobe.store.schema import TABLES
from tfprobe.store.tables import Origin, TableWriter, read_rows

# The supervisor writes these about the host, not about a process.
_HOST_TABLES = ("host_samples", "gpu_samples")
_CORE_COUNTS = ("usable_cores", "affinity_cores", "physical_cores")


def finish_run(run: Run, manifest: dict[str, Any]) -> None:
    machine = manifest["machine"]
    writer, host = TableWriter(run), Origin(machine["host"])
    for table in TABLES:
        for pid, file in spool.spool_files(run.spool, table):
            origin = host if table in _HOST_TABLES else Origin(host.host, pid=pid)
            for columns in spool.read_columns(file, table):
                writer.write(table, origin, columns)

    settings = sorted(read_rows(run, "settings"), key=lambda row: row["time_ns"])
    if not settings:
        reason = "the agent never started: the command ran no Python 3.9 or later, or ran it with -I, -E or -S"
        writer.write_rows("notices", host, [{"signal": "steps, ops and settings", "reason": reason}])
    _write_windows(writer, host, manifest["end_ns"])
    _write_stacks(writer, host, {row["pid"]: row["value"] for row in settings if row["name"] == "main_file"})
    if manifest.get("scalene"):
        _write_scalene(writer, host)
    writer.write_rows("holder_lines", host, list(holder_lines(run)))
    summary = {key: manifest[key] for key in ("start_ns", "end_ns", "command", "exit_status")}
    writer.write_rows("runs", host, [summary | {key: machine[key] for key in _CORE_COUNTS}])

    dropped = dict.fromkeys((row["signal"], row["reason"]) for row in read_rows(run, "notices"))
    run.write_manifest(
        {
            **manifest,
            "settings": _summarise(settings),
            "dropped": [{"signal": signal, "reason": reason} for signal, reason in dropped],
            "source_lines": source_lines(run),
            "finished": True,
        }
    )
    shutil.rmtree(run.spool, ignore_errors=True)


def _records(run: Run, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for pid, file in spool.spool_files(run.spool, name):
        yield from ((pid, record) for record in spool.read_records(file))


def _write_windows(writer: TableWriter, host: Origin, run_end_ns: int) -> None:
    run = writer.run
    closed = {(row["pid"], row["start_ns"]) for row in read_rows(run, "overheads")}
    for pid, window in _records(run, "opened_windows"):
        origin = Origin(host.host, pid=pid)
        if (pid, window["start_ns"]) not in closed:
            writer.write_rows(
                "overheads", origin, [{"kind": "window", "start_ns": window["start_ns"], "end_ns": run_end_ns}]
            )
        try:
            exported = next((run.spool / window["name"]).rglob(f"*{TRACE_SUFFIX}"))
            space = decode(exported)
        except (StopIteration, TfprobeError):
            writer.write_rows(
                "notices", origin, [{"signal": "an op window", "reason": "it was never written out whole"}]
            )
            continue
        file = run.profiles / window["name"] / f"{host.host}{TRACE_SUFFIX}"
        file.parent.mkdir(parents=True)
        exported.rename(file)
        xspace.write_window(
            writer, origin, space, file, xspace.WindowClock(window["start_ns"], window["ahead_of_wall_ns"])
        )


def _write_stacks(writer: TableWriter, host: Origin, main_files: dict[int, str]) -> None:
    for _, chunk in _records(writer.run, "stack_chunks"):
        span = {"start_ns": chunk["start_ns"], "end_ns": chunk["end_ns"]}
        try:
            rows = [row | span for row in pyspy.read_stacks(writer.run.spool / chunk["name"], main_files)]
        except ValueError:
            writer.write_rows("notices", host, [{"signal": "some Python stacks", "reason": "py-spy was cut short"}])
        else:
            writer.write_rows("python_stacks", host, rows)


def _write_scalene(writer: TableWriter, host: Origin) -> None:
    try:
        writer.write_rows("scalene_lines", host, scalene.read_lines(writer.run.scalene_profile))
    except (OSError, ValueError, LookupError):
        writer.write_rows("notices", host, [{"signal": "Scalene's figures", "reason": "it wrote no whole profile"}])


def _summarise(settings: list[dict[str, Any]]) -> dict[str, dict[str, str | None]]:
    """The settings of the first process that imported TensorFlow, or else of the first Python."""
    with_tensorflow = [row for row in settings if row["name"] == "tensorflow"]
    pid = next((row["pid"] for row in with_tensorflow + settings), None)
    summary: dict[str, dict[str, str | None]] = {}
    for row in settings:
        if row["pid"] == pid:
            summary.setdefault(row["kind"], {})[row["name"]] = row["value"]
    return summary

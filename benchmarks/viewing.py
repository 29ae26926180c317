"""How long the tab's requests, the report and the exports take on a large trace."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import TFPROBE, measure, print_table
from benchmarks.reading import SIZES_MB, make_trace
from tfprobe.board.shelf import Shelf


def report(folder: Path) -> None:
    run = folder / "run"
    measure([TFPROBE, "import", make_trace(folder, SIZES_MB[-1]), "-o", run])
    shelf = Shelf([run], [])
    (entry,) = shelf.scan()
    rows = [_request("Opening it in the tab", lambda: shelf.page(entry.id))]
    (window,) = shelf.page(entry.id)["workers"][0]["charts"]["windows"]
    rows += [
        _request("The whole timeline", lambda: shelf.timeline(entry.id, 0, 0, 0, window["length_ms"])),
        _request("20 ms of the timeline", lambda: shelf.timeline(entry.id, 0, 0, 100, 120)),
    ]
    for command, name in (("report", "report.html"), ("export", "trace.json.gz")):
        outcome = measure([TFPROBE, command, run, "-o", folder / name])
        rows.append([command, f"{outcome.seconds:.1f} s", f"{(folder / name).stat().st_size / 1e6:.1f} MB"])
    print_table([f"{window['events']:,} events", "Time", "Size"], rows)


def _request(name: str, ask: Callable[[], object]) -> list[str]:
    began = time.monotonic()
    size = len(json.dumps(ask()))
    return [name, f"{time.monotonic() - began:.1f} s", f"{size / 1e6:.1f} MB"]

"""The spool: append-only files, one per process and table. Each line is a JSON object of equally long columns."""

from __future__ import annotations

import _thread
import contextlib
import json
import os
import time
from collections import deque
from typing import Any

FOLDER_VARIABLE = "TFPROBE_SPOOL"
CLOCK_VARIABLE = "TFPROBE_CLOCK_OFFSET"
SUPERVISOR_VARIABLE = "TFPROBE_SUPERVISOR"
SECOND = 10**9


class Spool:
    def __init__(self, folder: str, clock_offset_ns: int) -> None:
        self.folder = folder
        self.clock_offset_ns = clock_offset_ns
        self.working = True
        self.forget()

    def forget(self) -> None:
        """Start afresh, as a forked child must: the pending rows are its parent's to write."""
        self._pending: deque[tuple[str, dict[str, Any]]] = deque()
        self._noticed: set[str] = set()
        self._flushing = _thread.allocate_lock()

    def now(self) -> int:
        """The host's clock: Unix nanoseconds at the run's start, and monotonic from there."""
        return time.monotonic_ns() + self.clock_offset_ns

    def add(self, table: str, /, **row: Any) -> None:
        if self.working:
            self._pending.append((table, row))

    def notice(self, signal: str, reason: str) -> None:
        if signal not in self._noticed:
            self._noticed.add(signal)
            self.add("notices", signal=signal, reason=reason)

    def flush(self) -> None:
        with self._flushing:
            batches: dict[str, list[dict[str, Any]]] = {}
            for _ in range(len(self._pending)):
                table, row = self._pending.popleft()
                batches.setdefault(table, []).append(row)
            try:
                for table, rows in batches.items():
                    self._append(table, rows)
            except OSError as error:
                self.working = False
                with contextlib.suppress(OSError):
                    os.write(2, f"tfprobe: capture is off, and the program goes on: {error.strerror}\n".encode())

    def _append(self, table: str, rows: list[dict[str, Any]]) -> None:
        line = json.dumps({column: [row[column] for row in rows] for column in rows[0]}, ensure_ascii=False)
        # Opened anew each time: a program that closes every descriptor would reuse a kept one for its own file.
        with open(os.path.join(self.folder, f"{os.getpid()}.{table}.jsonl"), "ab") as file:
            file.write(line.encode(errors="replace") + b"\n")

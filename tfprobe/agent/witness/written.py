"""The files that the program writes. Its small tables and arrays are copied, since they are results too."""

from __future__ import annotations

import sys
from typing import Any

from ..home import AGENT_FOLDER
from ..interrupts import tolerating
from ..unpatched import io, os

SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".json", ".jsonl", ".npy")
MAX_FILES, MAX_COPIES, MAX_BYTES = 2000, 50, 8_000_000


class Written:
    def __init__(self) -> None:
        self._paths: dict[str, None] = {}
        self._is_listening = True
        # Those of the files that a trial replaces whose originals were read all the same.
        self.originals_read: set[str] = set()

    def watch(self, own_folder: str, originals: list[str]) -> None:
        self._ignored, self._originals = (own_folder, AGENT_FOLDER, os.path.expanduser("~/."), "/dev/"), originals
        self._folder = os.getcwd()
        # A shell may have sent its output to a file.
        with tolerating(OSError):
            self._add(os.readlink("/proc/self/fd/1"))
        sys.addaudithook(self._heard)

    def _heard(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and self._is_listening and type(args[0]) is not int:
            if args[2] & (os.O_WRONLY | os.O_RDWR):
                self._add(args[0])
            elif self._originals and (path := os.path.realpath(os.fsdecode(args[0]))) in self._originals:
                self.originals_read.add(path)
        elif event == "os.rename" and self._is_listening:
            self._add(args[1])

    def _add(self, given: Any) -> None:
        path = os.path.abspath(os.fsdecode(given))
        if not path.startswith(self._ignored) and "__pycache__" not in path and len(self._paths) < MAX_FILES:
            self._paths[path] = None

    def copy_to(self, prefix: str) -> list[tuple[str, str | None]]:
        """Each that is still there: its name from the working folder, and its copy's path."""
        self._is_listening, found, copies = False, [], 0
        with tolerating(AttributeError, OSError, ValueError):
            sys.stdout.flush()
        for path in filter(os.path.isfile, self._paths):
            name = os.path.relpath(path, self._folder) if path.startswith(self._folder + os.sep) else path
            copy = None
            with tolerating(OSError):
                if path.endswith(SUFFIXES) and os.path.getsize(path) <= MAX_BYTES and copies < MAX_COPIES:
                    with io.open(path, "rb") as file, io.open(f"{prefix}.{copies}", "wb") as target:
                        target.write(file.read())
                    copy, copies = f"{prefix}.{copies}", copies + 1
            found.append((name, copy))
        return found

    def forget(self) -> None:
        self._paths.clear()

"""Finds packages that were installed outside site-packages, as by `pip install --target`."""

from __future__ import annotations

import functools

from .interrupts import tolerating
from .unpatched import io, os


@functools.lru_cache(maxsize=4096)
def install_folder(file: str) -> str | None:
    """Where an installer put this file's package, with a closing separator. None if none did."""
    if not os.path.isabs(file):
        return None
    folder, top = os.path.split(os.path.normpath(file))
    while top and _is_package(folder):
        folder, top = os.path.split(folder)
    return os.path.join(folder, "") if top in _recorded_in(folder) else None


@functools.lru_cache(maxsize=4096)
def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


@functools.lru_cache(maxsize=1024)
def _recorded_in(folder: str) -> set[str]:
    """The user's own modules can lie beside them, so only the installer's records tell."""
    records, names = [], set()
    with tolerating(OSError, ValueError):
        records = [os.path.join(folder, name, "RECORD") for name in os.listdir(folder) if name.endswith(".dist-info")]
    for record in filter(os.path.isfile, records):
        with tolerating(OSError), io.FileIO(record) as rows:
            names |= {row.partition(b",")[0].partition(b"/")[0] for row in rows.readall().splitlines()}
    return set(map(os.fsdecode, names))

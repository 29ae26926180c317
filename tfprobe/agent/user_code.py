"""Tells the user's own code from libraries."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Iterable
from types import FrameType

AGENT_FOLDER = os.path.dirname(os.path.abspath(__file__)) + os.sep
_LIBRARY = re.compile(r"(site|dist)-packages[/\\]|[/\\]lib(64)?[/\\]python3[.\dt]*[/\\]|^<|^$|__autograph_generated_")

Site = tuple["str | None", "int | None"]
NOWHERE: Site = (None, None)


def is_user_file(file: str, main_file: str | None) -> bool:
    """The main module's neighbours are the user's even when it is installed, as with `python -m pkg.train`."""
    if file.startswith(AGENT_FOLDER):
        return False
    main_folder = os.path.dirname(main_file or "") + os.sep
    if main_file and file.startswith(main_folder) and not main_folder.endswith(f"-packages{os.sep}"):
        file = file[len(main_folder) - 1 :]
    return not _LIBRARY.search(file)


def main_file() -> str | None:
    file = getattr(sys.modules.get("__main__"), "__file__", None)
    return os.path.abspath(file) if file else None


@functools.lru_cache(maxsize=4096)
def user_path(file: str) -> str | None:
    """The absolute path of one of this process's own source files; None for a library's."""
    return os.path.abspath(file) if is_user_file(file, main_file()) else None


def first_user_site(innermost_first: Iterable[tuple[str, int | None]]) -> Site:
    for file, line in innermost_first:
        path = user_path(file)
        if path:
            return path, line
    return NOWHERE


def user_site(frame: FrameType | None = None) -> Site:
    """The innermost line of the user's that led to a frame, by default the caller's."""
    frame = frame or sys._getframe(1)
    while frame:
        path = user_path(frame.f_code.co_filename)
        if path:
            return path, frame.f_lineno
        frame = frame.f_back
    return NOWHERE

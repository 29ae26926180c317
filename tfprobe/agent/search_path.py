"""Keeps the agent's sitecustomize first for children, where a program puts its own sys.path before it in PYTHONPATH.

Flower does so. Debian's Python has a sitecustomize there, which would be the only one to run.
"""

from __future__ import annotations

import sys
from typing import Any

from .home import AGENT_FOLDER
from .hooks import watch
from .spool import Spool
from .unpatched import os

_NAME, _BOOT = "PYTHONPATH", f"{AGENT_FOLDER}boot"


def watch_search_path(spool: Spool) -> None:
    watch(spool, "children's steps", sys.modules["os"]._Environ, "__setitem__", _is_set, _put_first)


def _is_set(args: tuple[Any, ...], _: dict[str, Any]) -> Any:
    environment, name, value = args
    is_ours = type(name) is type(value) is str and name == _NAME
    return (environment, value.split(os.pathsep)) if is_ours else None


def _put_first(given: tuple[Any, list[str]]) -> None:
    environment, folders = given
    if _BOOT in folders and folders[0] != _BOOT:
        environment[_NAME] = os.pathsep.join([_BOOT, *(one for one in folders if one != _BOOT)])

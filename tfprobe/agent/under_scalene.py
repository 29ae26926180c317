"""Keeps Scalene from importing TensorFlow before the program does, and from changing its exit status."""

from __future__ import annotations

import sys
from typing import Any

from .user_code import user_path

SCALENE_VARIABLE = "TFPROBE_SCALENE"


class FrameworkBlocker:
    """A meta path finder. Scalene takes a failed import to mean that the framework is absent, and leaves it alone."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        profiler = sys.modules.get("scalene.scalene_profiler")
        if name in ("tensorflow", "torch", "jax") and profiler and getattr(profiler.__spec__, "_initializing", False):
            vars(profiler)["exec"] = _run_program
            raise ImportError(f"{name} is the program's to import")


def _run_program(code: Any, *namespaces: Any) -> None:
    # Until now the main module was Scalene's.
    user_path.cache_clear()
    caller = sys._getframe(1)
    try:
        exec(code, *(namespaces or (caller.f_globals, caller.f_locals)))
    except SystemExit as request:
        # Scalene turns sys.exit() into a failure, and drops the message of sys.exit("...").
        if not isinstance(request.code, (int, type(None))):
            print(request.code, file=sys.stderr)
        raise SystemExit(request.code or 0) from None

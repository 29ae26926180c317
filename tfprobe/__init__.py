"""A TensorFlow profiler that says what is wrong, on which line, and what to change."""

import importlib
from typing import TYPE_CHECKING, Any

from tfprobe.errors import TfprobeError

if TYPE_CHECKING:
    from tfprobe.analysis.verdicts import Finding
    from tfprobe.api.block import trace
    from tfprobe.api.magic import load_ipython_extension
    from tfprobe.api.opened import Run, open

__all__ = ["Finding", "Run", "TfprobeError", "load_ipython_extension", "open", "trace"]

_MODULES = {
    "Finding": "analysis.verdicts",
    "Run": "api.opened",
    "load_ipython_extension": "api.magic",
    "open": "api.opened",
    "trace": "api.block",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line starts quickly."""
    if name not in _MODULES:
        raise AttributeError(f"module 'tfprobe' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tfprobe.{_MODULES[name]}"), name)

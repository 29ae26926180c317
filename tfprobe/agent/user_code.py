"""Tells the user's own code from libraries."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType
from typing import Any

from .home import AGENT_FOLDER
from .installed import install_folder
from .stacks import all_stacks
from .unpatched import os

# What stands for any of its files in a stored stack.
AGENT_FILE = "<tfprobe>"
_LIBRARY = re.compile(
    r"(site|dist)-packages[/\\]|[/\\]lib(64)?[/\\]python3[.\dt]*[/\\]|^<(?!ipython-input)|^$|__autograph_generated_"
)

# Main modules that only run the user's code: a lone module, the standard library's, and those of pools and test tools.
_RUNNER = re.compile(
    r"-packages[/\\]($|(joblib|loky|ray|dask|distributed|flwr|celery|pyspark|horovod|pytest|coverage|IPython)[/\\])"
    r"|[/\\]lib(64)?[/\\]python3[.\dt]*[/\\](?!.*-packages)"
)
# A folder of the same name, as an environment often has, is not the package.
_FRAMEWORK = re.compile(r"(?:site|dist)-packages[/\\](tensorflow|keras|tf_keras)[/\\]")
# Decorators' frames, which do not say what was called.
_WRAPPER = re.compile(r"wrap|handler$|^(inner|new_func|decorated|<\w+>)$")
# What newer versions of cloudpickle call the file of a function that they send to a worker.
_SENT_CODE = "<dynamic-code>"

KERAS_KINDS = {
    "fit": "fit",
    "train_on_batch": "fit",
    "evaluate": "evaluate",
    "test_on_batch": "evaluate",
    "predict": "predict",
    "predict_on_batch": "predict",
}

Site = tuple["str | None", "int | None"]
NOWHERE: Site = (None, None)
_known_main_file: str | None = None


def is_user_file(file: str, main_file: str | None, installed_in: str | None = None) -> bool:
    """The main module's neighbours are the user's even when it is installed, as with `python -m pkg.train`."""
    if file.startswith(AGENT_FOLDER):
        return False
    main_folder = os.path.dirname(main_file or "") + os.sep
    if main_file and file.startswith(main_folder) and not _RUNNER.search(main_folder):
        is_installed_below = bool(installed_in and installed_in.startswith(main_folder))
        return not (is_installed_below or _LIBRARY.search(file[len(main_folder) - 1 :]))
    return not (installed_in or _LIBRARY.search(file))


def installed_elsewhere(file: str) -> str | None:
    """The folder that stands in for site-packages, if the file's package is in one."""
    return None if _LIBRARY.search(file) else install_folder(file)


@functools.lru_cache(maxsize=4096)
def is_framework_file(file: str) -> bool:
    folder = installed_elsewhere(file)
    return bool(_FRAMEWORK.search(os.path.join("site-packages", os.path.relpath(file, folder)) if folder else file))


def keras_kind_of(code: CodeType) -> str | None:
    """Fit, evaluate or predict, if this is the code of one of those calls."""
    return KERAS_KINDS[code.co_name] if code.co_name in KERAS_KINDS and is_framework_file(code.co_filename) else None


def main_file() -> str | None:
    file = getattr(sys, "_tfprobe_notebook", None) or getattr(sys.modules.get("__main__"), "__file__", None)
    return os.path.abspath(file) if file else None


def note_main_file() -> None:
    """Under `python -m`, packages are imported before it is known that they are the user's."""
    global _known_main_file
    file = getattr(sys.modules.get("__main__"), "__dict__", {}).get("__file__")
    if file != _known_main_file:
        _known_main_file = file
        user_path.cache_clear()


@functools.lru_cache(maxsize=4096)
def user_path(file: str) -> str | None:
    """The absolute path of one of this process's own source files; None for a library's."""
    if file == _SENT_CODE:
        frames = (frame for stack in all_stacks().values() for frame in stack)
        file = next((frame.module_file or "" for frame in frames if frame.f_code.co_filename == file), "")
    if not is_user_file(file, main_file(), installed_elsewhere(file)):
        return None
    return file if file.startswith("<") else os.path.abspath(file)


def first_user_site(innermost_first: Iterable[tuple[str, int | None]]) -> Site:
    for file, line in innermost_first:
        path = user_path(file)
        if path:
            return path, line
    return NOWHERE


def outward(frame: FrameType | None) -> Iterator[FrameType]:
    """Only for this thread's own frames."""
    while frame:
        yield frame
        frame = frame.f_back


def user_site() -> Site:
    """The innermost line of the user's that led here."""
    return keras_caller()[1]


def user_callee() -> str | None:
    """The library's function that this line called."""
    callee = None
    for frame in outward(sys._getframe(1)):
        if user_path(frame.f_code.co_filename):
            return callee
        callee = frame.f_code.co_name if is_callee(frame.f_code) else callee
    return None


def is_callee(code: CodeType) -> bool:
    return not (_WRAPPER.search(code.co_name) or AGENT_FOLDER in code.co_filename)


def keras_caller() -> tuple[str | None, Site]:
    """The user's line that led here, and the innermost Keras loop on the way: validation in fit is evaluate."""
    keras_kind = None
    frame: FrameType | None = sys._getframe(1)
    while frame:
        code = frame.f_code
        path = user_path(code.co_filename)
        if path:
            return keras_kind, (path, frame.f_lineno)
        if not keras_kind and code.co_name in KERAS_KINDS:
            keras_kind = keras_kind_of(code)
        frame = frame.f_back
    return keras_kind, NOWHERE


def op_frames(op: Any) -> Iterator[Any]:
    """The stack that made a graph op, innermost first."""
    # Walking the whole traceback would leave every frame of it cached on the op.
    stack = op.traceback
    frames: list[Any] = list(stack.get_user_frames() if hasattr(stack, "get_user_frames") else stack or ())
    return iter(frames[::-1])


def op_site(op: Any) -> Site:
    return first_user_site((frame.filename, frame.lineno) for frame in op_frames(op))

"""Ways to watch the program that leave its behaviour alone."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .spool import Spool

Enter = Callable[[tuple[Any, ...], dict[str, Any]], Any]
Leave = Callable[[Any], None]


def guarded(spool: Spool, signal: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A fault in the function costs its signal, with a notice, and never reaches the program."""

    def call(*args: Any) -> Any:
        try:
            return function(*args) if spool.working else None
        except Exception as error:
            if not _raised_by_signal_handler(error):
                spool.notice(signal, f"{type(error).__name__}: {error}")
                return None
            raise

    return call


def _raised_by_signal_handler(error: Exception) -> bool:
    """The program's handlers run wherever its main thread is, so its SIGALRM timeout can surface in the agent."""
    signals = sys.modules["_signal"]
    handlers = {getattr(signals.getsignal(number), "__code__", None) for number in signals.valid_signals()}
    entry = error.__traceback__
    while entry and entry.tb_frame.f_code not in handlers:
        entry = entry.tb_next
    return entry is not None


def watched(original: Callable[..., Any], enter: Enter, leave: Leave | None = None) -> Callable[..., Any]:
    """Call `enter` before the original and, if that returned something, `leave` with it afterwards."""

    # wraps() also copies __module__, by which AutoGraph knows to leave the function unconverted.
    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        token = enter(args, kwargs)
        try:
            return original(*args, **kwargs)
        except BaseException as error:
            # Drops this frame from the program's traceback.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        finally:
            if leave and token is not None:
                leave(token)

    # A warning's stacklevel skips frames whose file is named like this, and so still points to the program's line.
    function: Any = wrapper
    function.__code__ = function.__code__.replace(co_filename=f"{__file__} (as importlib._bootstrap)")
    # Keras reads arguments with getfullargspec(), which does not look through wraps().
    if "inspect" in sys.modules:
        with contextlib.suppress(ValueError):
            function.__signature__ = sys.modules["inspect"].signature(original)
    return wrapper


def watch(spool: Spool, signal: str, owner: Any, name: str, enter: Enter, leave: Leave | None = None) -> None:
    """Replace a function, method or property setter with a watched one."""
    # On the class that defines it: Keras takes a method that differs from its base's for the user's own.
    owner = next((base for base in getattr(owner, "__mro__", ()) if name in vars(base)), owner)
    original = getattr(owner, name)
    hooks = guarded(spool, signal, enter), leave and guarded(spool, signal, leave)
    if isinstance(original, property) and original.fset:
        setattr(owner, name, original.setter(watched(original.fset, *hooks)))
    else:
        setattr(owner, name, watched(original, *hooks))


def tf_module(name: str) -> Any:
    return sys.modules[f"tensorflow.python.{name}"]


class ImportWatcher:
    """A meta path finder that reports each named module once the program has finished importing it."""

    def __init__(self, callbacks: dict[str, Callable[[ModuleType], None]]) -> None:
        self._callbacks = callbacks

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._callbacks:
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later_finders if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and hasattr(spec.loader, "__dict__") and hasattr(spec.loader, "exec_module"):
            spec.loader.exec_module = watched(spec.loader.exec_module, lambda args, _: args[0], self._imported)  # type: ignore[union-attr, method-assign]
        return spec

    def _imported(self, module: ModuleType) -> None:
        callback = self._callbacks.get(module.__name__)
        # A failed import has not got as far as a version, and may be tried again.
        if callback and hasattr(module, "__version__"):
            del self._callbacks[module.__name__]
            callback(module)

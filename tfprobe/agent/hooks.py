"""Ways to watch the program that leave its behaviour alone."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .older_pythons import drop_catching_frame
from .spool import Spool, describe, raised_by_signal_handler

Enter = Callable[[tuple[Any, ...], dict[str, Any]], Any]
Leave = Callable[[Any], object]

# Warnings skip frames whose file is named like importlib's, and TensorFlow's errors those named like its own.
_HIDDEN_FILE = f"{__file__} (hidden like importlib._bootstrap and tensorflow/python)"
# The owner, the name, the original and what replaced it.
_replaced: dict[Spool, list[tuple[Any, str, Any, Any]]] = {}


def guarded(spool: Spool, signal: str, function: Callable[..., Any], always: bool = False) -> Callable[..., Any]:
    """A fault in the function costs its signal, with a notice, and never reaches the program.

    It is not called once capture is off, unless `always`.
    """

    def call(*args: Any) -> Any:
        try:
            return function(*args) if spool.working or always else None
        except Exception as error:
            if not _is_noted(spool, signal, error):
                raise
            return None

    return call


def _is_noted(spool: Spool, signal: str, error: Exception) -> bool:
    """False if the error is the program's own."""
    if raised_by_signal_handler(error):
        return False
    spool.notice(signal, describe(error))
    return True


def _watched(
    original: Callable[..., Any], spool: Spool, signal: str, enter: Enter, leave: Leave | None, always: bool
) -> Callable[..., Any]:
    """Call `enter` before the original and, if that returned something, `leave` with it afterwards.

    Both are guarded here and not by `guarded`, since a step finds the caches cold and pays for each frame.
    """

    # wraps() also copies __module__, by which AutoGraph knows to leave the function unconverted.
    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            token = enter(args, kwargs) if spool.working or always else None
        except Exception as fault:
            token = None
            if not _is_noted(spool, signal, fault):
                raise
        try:
            return original(*args, **kwargs)
        except BaseException as error:
            drop_catching_frame(error)
            raise
        finally:
            if token is not None and leave and (spool.working or always):
                try:
                    leave(token)
                except Exception as fault:
                    if not _is_noted(spool, signal, fault):
                        raise

    function: Any = wrapper
    function.__code__ = function.__code__.replace(co_filename=_HIDDEN_FILE)
    # Keras reads arguments with getfullargspec(), which does not look through wraps().
    if "inspect" in sys.modules:
        with contextlib.suppress(ValueError):
            function.__signature__ = sys.modules["inspect"].signature(original)
    return wrapper


def watch(
    spool: Spool, signal: str, owner: Any, name: str, enter: Enter, leave: Leave | None = None, always: bool = False
) -> None:
    """Replace a function, method or property setter with a watched one. One that is missing costs only its signal.

    An owner given as text is a name inside TensorFlow, as for `tf_object`.
    """
    guarded(spool, signal, _wrap)(spool, owner, name, lambda one: _watched(one, spool, signal, enter, leave, always))


def watch_getter(spool: Spool, signal: str, owner: type, name: str, enter: Enter) -> None:
    guarded(spool, signal, _wrap)(
        spool, owner, name, lambda one: _watched(one, spool, signal, enter, None, False), True
    )


def _wrap(spool: Spool, owner: Any, name: str, watched: Callable[[Any], Any], is_getter: bool = False) -> None:
    owner = tf_object(owner) if isinstance(owner, str) else owner
    # On the class that defines it: Keras takes a method that differs from its base's for the user's own.
    owner = next((base for base in getattr(owner, "__mro__", ()) if name in vars(base)), owner)
    original = getattr(owner, name)
    if is_getter:
        replacement = original.getter(watched(original.fget))
    elif isinstance(original, property) and original.fset:
        replacement = original.setter(watched(original.fset))
    else:
        replacement = watched(original)
    # Pickle finds a function through the module that defines it.
    home = sys.modules.get(getattr(original, "__module__", None) or "")
    for holder in {owner, home} if getattr(home, name, None) is original else {owner}:
        replace(spool, holder, name, replacement)


def replace(spool: Spool, owner: Any, name: str, replacement: Any) -> None:
    _replaced.setdefault(spool, []).append((owner, name, vars(owner).get(name, getattr(owner, name)), replacement))
    setattr(owner, name, replacement)


def unwatch(spool: Spool) -> None:
    """Put the originals back. A hook that something else has since wrapped stays, and does nothing."""
    for owner, name, original, replacement in reversed(_replaced.pop(spool, [])):
        if vars(owner).get(name) is replacement:
            setattr(owner, name, original)


def tf_object(name: str) -> Any:
    """A module that TensorFlow has loaded, such as "eager.context", or a name in it: "eager.context:Context"."""
    module, _, attribute = name.partition(":")
    loaded = sys.modules[f"tensorflow.python.{module}"]
    return getattr(loaded, attribute) if attribute else loaded


class ImportWatcher:
    """A meta path finder that reports when the program begins to import each named module, and when it has."""

    def __init__(self, spool: Spool, began: Callable[[], None], callbacks: dict[str, Callable[[Any], None]]) -> None:
        self._spool, self._began, self._callbacks = spool, began, callbacks

    def report_loaded(self) -> None:
        for name in list(self._callbacks):
            if sys.modules.get(name):
                self._imported(sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._callbacks:
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later_finders if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and hasattr(spec.loader, "__dict__") and hasattr(spec.loader, "exec_module"):
            load = _watched(spec.loader.exec_module, self._spool, name, self._importing, self._imported, True)  # type: ignore[union-attr]
            vars(spec.loader)["exec_module"] = load
        return spec

    def _importing(self, args: tuple[Any, ...], _: dict[str, Any]) -> Any:
        self._began()
        # A loader with a hook in it cannot be pickled.
        vars(args[0].__loader__).pop("exec_module", None)
        return args[0]

    def _imported(self, module: ModuleType) -> None:
        callback = self._callbacks.get(module.__name__)
        # A failed import has not got as far as a version, and may be tried again.
        if callback and hasattr(module, "__version__"):
            del self._callbacks[module.__name__]
            callback(module)

"""Ways to watch the program that leave its behaviour alone."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from .interrupts import drop_own_frames, is_programs
from .plain import module_fields
from .signals import deliver, held
from .spool import Spool, describe
from .stand_in import stand_in

Enter = Callable[[tuple[Any, ...], dict[str, Any]], Any]
Leave = Callable[[Any], object]

# Warnings skip frames whose file is named like importlib's, and TensorFlow's errors those named like its own.
_HIDDEN_FILE = f"{__file__} (hidden like importlib._bootstrap and tensorflow/python)"


class Replaced(NamedTuple):
    owner: Any
    name: str
    original: Any
    replacement: Any


_replaced: dict[Spool, list[Replaced]] = {}


def guarded(spool: Spool, signal: str, function: Callable[..., Any], always: bool = False) -> Callable[..., Any]:
    """A fault in the function costs its signal, with a notice, and never reaches the program.

    It is not called once capture is off, unless `always`.
    """

    def call(*args: Any) -> Any:
        try:
            holds_signals = True
            return function(*args) if spool.working or always else None
        except Exception as error:
            if not _is_noted(spool, signal, error):
                raise
            return None
        finally:
            holds_signals = False  # noqa: F841
            if held:
                deliver()

    return call


def _is_noted(spool: Spool, signal: str, error: Exception) -> bool:
    """False if the error is the program's own."""
    if is_programs(error):
        return False
    spool.notice(signal, describe(error))
    return True


def watched(
    function: Callable[..., Any], spool: Spool, signal: str, enter: Enter, leave: Leave | None, always: bool
) -> Callable[..., Any]:
    """Call `enter` before the function and, if that returned something, `leave` with it afterwards.

    Both are guarded here and not by `guarded`, since a step finds the caches cold and pays for each frame.
    """

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        is_torn = True
        try:
            try:
                holds_signals = True
                token = enter(args, kwargs) if spool.working or always else None
            except Exception as fault:
                token = None
                if not _is_noted(spool, signal, fault):
                    raise
            try:
                holds_signals = False
                if held:
                    deliver()
                return function(*args, **kwargs)
            finally:
                holds_signals = True
                if token is not None and leave and (spool.working or always):
                    try:
                        leave(token)
                    except Exception as fault:
                        if not _is_noted(spool, signal, fault):
                            raise
                holds_signals = is_torn = False
                if held:
                    deliver()
        except BaseException as error:
            holds_signals = False  # noqa: F841
            drop_own_frames(error, all_are_own=is_torn)
            for mend in spool.after_interrupt if is_torn else ():
                guarded(spool, signal, mend, always=True)()
            raise

    hidden: Any = wrapper
    hidden.__code__ = hidden.__code__.replace(co_filename=_HIDDEN_FILE)
    return wrapper


def watch(
    spool: Spool, signal: str, owner: Any, name: str, enter: Enter, leave: Leave | None = None, always: bool = False
) -> Any:
    """Replace a function, method or property setter with a watched one. One that is missing costs only its signal.

    An owner given as text is a name inside TensorFlow, as for `tf_object`. Returns the replacement, if there is one.
    """
    return guarded(spool, signal, _wrap)(
        spool, owner, name, lambda one: watched(one, spool, signal, enter, leave, always)
    )


def watch_getter(spool: Spool, signal: str, owner: type, name: str, enter: Enter) -> None:
    guarded(spool, signal, _wrap)(spool, owner, name, lambda one: watched(one, spool, signal, enter, None, False), True)


def substitute(spool: Spool, owner: Any, name: str, make: Callable[[Any], Callable[..., Any]]) -> None:
    """For the few hooks that change a call or its result. `make` is given the original."""
    _wrap(spool, owner, name, lambda one: watched(make(one), spool, name, lambda *_: None, None, False))


def _wrap(spool: Spool, owner: Any, name: str, make: Callable[[Any], Any], is_getter: bool = False) -> Any:
    owner = tf_object(owner) if isinstance(owner, str) else owner
    # On the class that defines it: Keras takes a method that differs from its base's for the user's own.
    owner = next((base for base in getattr(owner, "__mro__", ()) if name in vars(base)), owner)
    original = getattr(owner, name)
    if is_getter:
        replacement = original.getter(stand_in(original.fget, make(original.fget)))
    elif isinstance(original, property):
        replacement = original.setter(stand_in(original.fset, make(original.fset)))
    else:
        replacement = stand_in(original, make(original), is_method=isinstance(owner, type))
    for holder in (owner, *_aliases(spool, owner, name, original)):
        _replaced.setdefault(spool, []).append(Replaced(holder, name, vars(holder).get(name, original), replacement))
        setattr(holder, name, replacement)
    return replacement


def _aliases(spool: Spool, owner: Any, name: str, function: Any) -> list[ModuleType]:
    """The other modules that have a module's function, so that it stays one object under all its names."""
    modules = list(sys.modules.values()) if isinstance(owner, ModuleType) else []
    # Pickle finds it in the module that defines it. A program that has begun may hold the original, and pickle that.
    home = None if spool.began_with_process else sys.modules.get(getattr(function, "__module__", ""))
    others = (one for one in modules if issubclass(type(one), ModuleType) and one is not owner and one is not home)
    return list({id(one): one for one in others if module_fields(one).get(name) is function}.values())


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

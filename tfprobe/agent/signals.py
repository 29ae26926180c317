"""Makes the program's signal handlers wait until a hook has done its work, as they do for any call into C.

So no `except` of the agent's, or of a library that it calls, can take what they raise. A frame asks for that with
`holds_signals = True`, which costs a step nothing. The one that sets it back calls `deliver` if `held` has any.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from .home import AGENT_FOLDER
from .interrupts import drop_own_frames, tolerating
from .older_pythons import locals_of
from .user_code import outward

_install, _installed = _signal.signal, _signal.getsignal
# The signals and exceptions that wait, each with the ident of its thread.
held: list[tuple[int, int | BaseException]] = []


class _Relay:
    def __init__(self, handler: Callable[[int, FrameType | None], object]) -> None:
        self.handler = handler

    def __call__(self, number: int, frame: FrameType | None) -> None:
        try:
            if not _is_held_by(frame):
                self.handler(number, frame)
            elif (_thread.get_ident(), number) not in held:
                held.append((_thread.get_ident(), number))
        except BaseException as error:
            drop_own_frames(error)
            raise


def install(number: int, handler: Any, /) -> Any:
    return _own(_install(number, _relayed(handler)))


def installed(number: int, /) -> Any:
    return _own(_installed(number))


def deliver() -> None:
    caller = sys._getframe(1)
    if not any(thread == _thread.get_ident() for thread, _ in held) or _is_held_by(caller):
        return
    frame = next((frame for frame in outward(caller) if not _is_agents(frame)), None)
    try:
        waiting = _take_held()
        if isinstance(waiting, BaseException):
            raise waiting
        if waiting and callable(handler := _installed(waiting)):
            handler(waiting, frame)
    finally:
        deliver()


def unraisable(function: Callable[[], object]) -> Callable[[], None]:
    """For a handler at fork, whose exceptions Python only prints. The hook around the fork delivers."""

    def call() -> None:
        holds_signals = True  # noqa: F841
        try:
            function()
        except BaseException as error:
            held.append((_thread.get_ident(), error.with_traceback(None)))

    return call


def relay_installed() -> None:
    """Those from before a traced block."""
    _reinstall(_relayed)


def stop_relaying() -> None:
    _reinstall(_own)


def _take_held() -> int | BaseException | None:
    holds_signals = True  # noqa: F841
    for entry in held:
        if entry[0] == _thread.get_ident():
            held.remove(entry)
            return entry[1]
    return None


def _reinstall(changed: Callable[[Any], Any]) -> None:
    for number in _signal.valid_signals():
        handler = _installed(number)
        if (new := changed(handler)) is not handler:
            from . import libc

            # Only the main thread may, and only POSIX has sigaction.
            with tolerating(ValueError, AttributeError), libc.same_action_for(number):
                _install(number, new)


def _relayed(handler: Any) -> Any:
    """Ctrl-C never waits."""
    is_plain = callable(handler) and handler is not _signal.default_int_handler and type(handler) is not _Relay
    return _Relay(handler) if is_plain else handler


def _own(handler: Any) -> Any:
    return handler.handler if type(handler) is _Relay else handler


def _is_held_by(innermost: FrameType | None) -> bool:
    frames = (frame for frame in outward(innermost) if "holds_signals" in frame.f_code.co_varnames)
    return any(_is_agents(frame) and locals_of(frame).get("holds_signals") for frame in frames)


def _is_agents(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(AGENT_FOLDER)

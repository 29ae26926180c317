"""Hooks that see a call's result, and the user's call that led to one."""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple

from ..home import AGENT_FOLDER
from ..hooks import guarded, substitute
from ..spool import Spool
from ..user_code import outward, user_path

Before = Callable[[tuple[Any, ...], dict[str, Any]], Any]
After = Callable[[Any, Any], object]


class Call(NamedTuple):
    file: str
    line: int
    # The line and the byte at which it ends, from Python 3.11.
    end: tuple[int, int] | None


def around(spool: Spool, signal: str, owner: Any, name: str, before: Before, after: After) -> None:
    """If `before` gave something, `after` gets that and the result, which is None if the call raised."""
    enter, leave = guarded(spool, signal, before), guarded(spool, signal, after)

    def make(original: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            token, result = enter(args, kwargs), None
            try:
                result = original(*args, **kwargs)
                return result
            finally:
                if token is not None:
                    leave(token, result)

        return call

    guarded(spool, signal, substitute)(spool, owner, name, make)


def user_calls() -> Iterator[Call]:
    """Innermost first."""
    for frame in outward(sys._getframe(1)):
        if path := user_path(frame.f_code.co_filename):
            yield Call(path, frame.f_lineno, _end_of(frame.f_code, frame.f_lasti))


def calling_file(through: str | None = None) -> str:
    """Of the code that made the hooked call, directly or by way of that file."""
    files = (frame.f_code.co_filename for frame in outward(sys._getframe(1)))
    return next((file for file in files if file != through and not file.startswith(AGENT_FOLDER)), "")


def is_called_by_user(through: str | None = None) -> bool:
    return bool(user_path(calling_file(through)))


def user_call() -> Call | None:
    return next(user_calls(), None)


@functools.lru_cache(maxsize=4096)
def _end_of(code: CodeType, instruction: int) -> tuple[int, int] | None:
    positions: Any = getattr(code, "co_positions", tuple)()
    _, line, _, column = next(itertools.islice(positions, instruction // 2, None), (None,) * 4)
    return None if line is None or column is None else (line, column)

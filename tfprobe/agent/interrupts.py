"""Tells the program's exceptions from the agent's, when they are raised in the agent's code."""

from __future__ import annotations

import contextlib
from types import FunctionType, TracebackType
from typing import Any

from .home import AGENT_FOLDER
from .older_pythons import keep_traceback, locals_of


class tolerating(contextlib.suppress):
    """A timeout of the program's can be of any class, and TimeoutError is an OSError."""

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        return bool(super().__exit__(kind, error, traceback)) and not is_programs(error)


def is_programs(error: BaseException) -> bool:
    """Signal handlers wait until the agent is done, but other threads, debuggers and Ctrl-C do not."""
    entries, entry = [], error.__traceback__
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    if not isinstance(error, Exception) or any(map(_has_interrupted, entries, entries[1:])):
        return True
    # What another thread sends arrives at any instruction.
    is_raised = not entries or _instruction_at(entries[-1]) == _RAISE or type(error) in (StopIteration, MemoryError)
    return not is_raised and _could_be_sent(error)


def drop_own_frames(error: BaseException, all_are_own: bool = False) -> None:
    """For the handler of a `try` that goes on with a bare `raise`."""
    entry = None if all_are_own else error.__traceback__
    while entry and entry.tb_frame.f_code.co_filename.startswith(AGENT_FOLDER):
        entry = entry.tb_next
    # Not by assignment, which a frozen dataclass refuses.
    BaseException.with_traceback(error, entry)
    keep_traceback(error)


def _has_interrupted(outer: TracebackType, inner: TracebackType) -> bool:
    """Python gives a trace function, as it does a signal handler, the frame that it interrupted."""
    if inner.tb_frame.f_code.co_filename.startswith(AGENT_FOLDER):
        return False
    values = locals_of(inner.tb_frame).values()
    return any(one is outer.tb_frame for value in values for one in (value if type(value) is tuple else (value,)))


def _could_be_sent(error: Exception) -> bool:
    """Only a class can be, which Python calls with no arguments."""
    initialiser: Any = type(error).__init__
    if type(initialiser) is FunctionType:
        return initialiser.__code__.co_argcount - 1 <= len(initialiser.__defaults__ or ())
    return not error.args


def _instruction_at(entry: TracebackType) -> int:
    return entry.tb_frame.f_code.co_code[entry.tb_lasti]


# Importing `opcode` this early would hide a module of the user's by that name.
try:
    raise LookupError
except LookupError as sample:
    _RAISE = sample.__traceback__ and _instruction_at(sample.__traceback__)

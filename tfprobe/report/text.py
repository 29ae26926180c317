"""Keeps text from a trace or a user from acting on the terminal."""

import unicodedata
from typing import TextIO

from rich.console import Console

# Control and format characters, lone surrogates, and line and paragraph separators.
_UNPRINTABLE = ("Cc", "Cf", "Cs", "Zl", "Zp")
PIPE_WIDTH = 100


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in _UNPRINTABLE else char for char in text)


def plain_console(stream: TextIO, pipe_width: int = PIPE_WIDTH) -> Console:
    width = None if stream.isatty() else pipe_width
    return Console(file=stream, markup=False, emoji=False, highlight=False, width=width)

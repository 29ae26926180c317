"""Keeps text from a trace or a user from acting on the terminal."""

import textwrap
import unicodedata
from typing import TextIO

from rich.console import Console
from rich.text import Text

# Control and format characters, lone surrogates, and line and paragraph separators.
_UNPRINTABLE = ("Cc", "Cf", "Cs", "Zl", "Zp")
PIPE_WIDTH = 100


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in _UNPRINTABLE else char for char in text)


def plain_console(stream: TextIO, pipe_width: int = PIPE_WIDTH) -> Console:
    width = None if stream.isatty() else pipe_width
    return Console(file=stream, markup=False, emoji=False, highlight=False, force_jupyter=False, width=width)


def write_notes(console: Console, notes: list[tuple[str, str]], indent: int = 0) -> None:
    """Labelled paragraphs, wrapped to hang clear of their labels."""
    margin = indent + max((len(label) for label, _ in notes), default=0) + 2
    for label, note in notes:
        lines = textwrap.wrap(
            printable(note), max(console.width - margin, 20), break_on_hyphens=False, break_long_words=False
        )
        for index, line in enumerate(lines or [""]):
            lead = (" " * indent + printable(label) * (index == 0)).ljust(margin)
            console.print(Text.assemble((lead, "dim"), line), soft_wrap=True)

"""A console that takes no text for markup, and labelled paragraphs on it."""

import textwrap
from typing import TextIO

from rich.console import Console
from rich.text import Text

from tfprobe.messages import printable

PIPE_WIDTH = 100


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

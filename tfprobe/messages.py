"""Keeps text from a trace or a user from acting on the terminal, or from breaking a file."""

import contextlib
import sys
import unicodedata

# Control and format characters, lone surrogates, and line and paragraph separators.
_UNPRINTABLE = ("Cc", "Cf", "Cs", "Zl", "Zp")


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in _UNPRINTABLE else char for char in text)


def as_text(name: str) -> str:
    """A file's name or a word of a command can hold bytes that are no text, which Arrow and JSON refuse."""
    return name.encode(errors="backslashreplace").decode()


def say(message: str) -> None:
    # The terminal may have gone while the program ran. With no stderr at all, print() would use the program's stdout.
    with contextlib.suppress(OSError):
        if sys.stderr:
            print(f"tfprobe: {printable(message)}", file=sys.stderr, flush=True)

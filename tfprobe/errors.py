class TfprobeError(Exception):
    """Bad input. The command line shows the message as one line and exits 2."""


def as_text(name: str) -> str:
    """A file's name or a word of a command can hold bytes that are no text, which Arrow and JSON refuse."""
    return name.encode(errors="backslashreplace").decode()

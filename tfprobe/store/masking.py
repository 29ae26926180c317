"""Finds the secrets in text that a run is about to store. Runs get shared."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

HIDDEN = "***"
SECRET_NAME = (
    r"(?:(?:(?<![a-z])|api|access)(?:key|pass|auth|sig|pat|dsn)|token|secret|passw(?:or)?d|passphrase|pwd"
    r"|credentials?|authorization|signature|cookie|webhook)"
)
# Text without any of these holds no secret that `shaped` finds. In the syntax of both re and RE2.
SUSPECT = r"://|[Bb]earer |Basic |PRIVATE KEY|[A-Za-z0-9]{20}|[0-9][A-Za-z0-9]{9}|[A-Za-z0-9]{9}[0-9]"
_FLAG = re.compile(rf"-[\w.-]*{SECRET_NAME}", re.IGNORECASE)
_VARIABLE = re.compile(rf"{SECRET_NAME}(?![a-z])", re.IGNORECASE)
_ANYWHERE = re.compile(
    r"""://[^/\s:@"']*:(?P<password>[^\s"']+)@|://(?P<user>[^/\s:@"']+)@"""
    r"""|(?:[Bb]earer|(?i:authorization)["']?[:=]\s*["']?(?:Basic|Token)) +(?P<header>[^\s"']+)"""
)
# No name tells which parameters of a signed URL are the secret.
_QUERY = re.compile(r"""://[^\s"'?]*\?([^\s"']+)""")
_PARAMETER = re.compile(r"(?:^|&)(?:[^=&]*=)?([^&]+)")
_NAMED = re.compile(
    rf"""(?:{SECRET_NAME}(?:=|["']?:\s*)|(?<![\w-])--?[\w.-]*{SECRET_NAME} +(?!-))"""
    rf"""(?:"([^"]+)"|'([^']+)'|["']?(?:(?:Bearer|Basic|Token) )?([^\s"']+))"""
    r"""|(?<![\w-])(?:-u|--user)[ =]["']?[^\s:"']+:([^\s"']+)""",
    re.IGNORECASE,
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+]{16,}")
_CHARACTER_RUN = re.compile(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+|\+")
# A random key changes between digits, capitals and small letters at least this often. Names do so less.
_RANDOM_RUN_LENGTH = 2.9
# Words make up this much of a name such as EfficientNetV2B0.
_NAME_SHARE = 0.7

Span = tuple[int, int]


def shaped(text: str) -> Iterator[Span]:
    """Secrets that their shape gives away in any text: credentials in URLs and headers, and vendors' keys."""
    if not re.search(SUSPECT, text):
        return
    for query in _QUERY.finditer(text):
        at = query.start(1)
        yield from ((at + value.start(1), at + value.end(1)) for value in _PARAMETER.finditer(query[1]))
    yield from _last_groups(_ANYWHERE, text)
    for pattern in vendor_patterns():
        for match in pattern.finditer(text):
            # A group is the secret, if it is more than a key's prefix.
            start, end = max((match.span(group + 1) for group in range(pattern.groups)), key=_length, default=(0, 0))
            yield (start, end) if end - start >= 8 else match.span()


def named(text: str) -> Iterator[Span]:
    """Values that follow a name such as password."""
    return _last_groups(_NAMED, text)


def random_words(text: str) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(text):
        runs, length = _CHARACTER_RUN.findall(word[0]), len(word[0])
        in_words = sum(len(run) for run in runs if len(run) > 2 and run[1:].islower())
        if length <= _RANDOM_RUN_LENGTH * len(runs) and in_words < _NAME_SHARE * length:
            yield word.span()


def occurrences(text: str, values: Sequence[str]) -> Iterator[Span]:
    return (match.span() for value in values if value in text for match in re.finditer(re.escape(value), text))


def hide(text: str, *spans: Span) -> str:
    pieces, shown_from = list[str](), 0
    for start, end in sorted(spans):
        if start > shown_from or not pieces:
            pieces += [text[shown_from:start], HIDDEN]
        shown_from = max(shown_from, end)
    return "".join(pieces) + text[shown_from:]


def masked(text: str, values: Sequence[str] = ()) -> str:
    """For text that only people read, where hiding too much costs little."""
    return hide(text, *shaped(text), *named(text), *random_words(text), *occurrences(text, values))


def is_secret_flag(word: str) -> bool:
    return bool(_FLAG.fullmatch(word))


def known_secrets(words: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    """What a command and its variables name as secret, if it is too odd to be an ordinary name as well."""
    values = [value for name, value in variables.items() if _VARIABLE.search(name)]
    values += [word for previous, word in zip(["", *words], words, strict=False) if is_secret_flag(previous)]
    values += [word[start:end] for word in words for start, end in (*named(word), *_last_groups(_ANYWHERE, word))]
    odd = (value for value in values if len(value) >= (12 if re.search(r"\d", value) else 20))
    return sorted({value for value in odd if value.isprintable() and not os.path.exists(value)})


def _last_groups(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    return (match.span(match.lastindex or 0) for match in pattern.finditer(text))


def _length(span: Span) -> int:
    return span[1] - span[0]


@cache
def vendor_patterns() -> list[re.Pattern[str]]:
    """Only the patterns: the library's own scan can send what it finds to the vendor, to verify it."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors = get_mapping_from_secret_type_to_class().values()
    # A URL's password is found above, without its user's name.
    kinds = (kind for kind in detectors if hasattr(kind, "denylist") and kind.__name__ != "BasicAuthDetector")
    return [pattern for kind in kinds for pattern in kind().denylist]  # type: ignore[attr-defined]

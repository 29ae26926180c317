"""Takes secrets out of a command line before it is stored. The shell has already expanded any variable in it."""

import re
from collections.abc import Mapping, Sequence

from tfprobe.errors import as_text

HIDDEN = "***"
# A shorter value, such as that of TOKENIZERS_PARALLELISM, would also match harmless words.
MIN_SECRET_LENGTH = 6
_SECRET_NAME = r"(?:[\w-]*[_-])?(?:(?:api|access|secret)?(?:key|token)|secret|passw(?:or)?d|pass|credentials?|auth)"
_VARIABLE = re.compile(rf"{_SECRET_NAME}(_\w*)?", re.IGNORECASE)
_FLAG = re.compile(rf"--?{_SECRET_NAME}", re.IGNORECASE)
_ASSIGNED = re.compile(rf"(?<![\w-])({_SECRET_NAME}=)\S+", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s@]+(?=@)")


def without_secrets(command: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    secrets = [value for name, value in variables.items() if _VARIABLE.fullmatch(name)]
    stored = []
    for previous, word in zip(["", *command], command, strict=False):
        for secret in sorted(secrets, key=len, reverse=True):
            word = word.replace(secret, HIDDEN) if len(secret) >= MIN_SECRET_LENGTH else word
        for pattern in (_ASSIGNED, _URL_PASSWORD):
            word = pattern.sub(rf"\1{HIDDEN}", word)
        stored.append(HIDDEN if _FLAG.fullmatch(previous) else as_text(word))
    return stored

"""Sizes and percentages as users type them."""

import re

from tfprobe.errors import TfprobeError

_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d*)?|\.\d+)\s*(?:([kmgtp])(i?)b?|b)\s*", re.IGNORECASE)
_PERCENT = re.compile(r"\s*\+?(\d{1,9}(?:\.\d*)?|\.\d+)\s*%?\s*")


def parse_size(text: str, what: str, least_mb: int = 0) -> int:
    match = _SIZE.fullmatch(str(text))
    if not match:
        raise TfprobeError(f"{what} must be a size with its unit, such as 500MB or 2GB, not {text}")
    size = round(float(match[1]) * (1024 if match[3] else 1000) ** (" kmgtp".index((match[2] or " ").lower())))
    if size < least_mb * 10**6:
        raise TfprobeError(f"{what} must be at least {least_mb}MB, not {text}")
    return int(size)


def parse_percent(text: str, what: str) -> float:
    if not (match := _PERCENT.fullmatch(text)):
        raise TfprobeError(f"{what} must be a percentage, 0 or more, such as 10 or 7.5%, not {text}")
    return float(match[1])

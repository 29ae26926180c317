"""Values that users type for --steps, --duration and --max-disk."""

import re

from tfprobe.capture.disk import LEAST_CAP_MB
from tfprobe.errors import TfprobeError
from tfprobe.sizes import parse_size

_STEPS = re.compile(r"\s*(\d{1,15})\s*:\s*(\d{1,15})\s*")
_DURATION = re.compile(r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*([smh]?)\s*")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


def parse_steps(text: str) -> tuple[int, int]:
    match = _STEPS.fullmatch(str(text))
    if not match or int(match[1]) >= int(match[2]):
        raise TfprobeError(f"steps must be A:B with A less than B, such as 100:110, not {text}")
    return int(match[1]), int(match[2])


def parse_disk_cap(text: str | None) -> int | None:
    return None if text is None else parse_size(text, "the cap on disk", LEAST_CAP_MB)


def parse_duration(text: str, flag: str = "--duration") -> float:
    match = _DURATION.fullmatch(text)
    if not match or not float(match[1]):
        raise TfprobeError(f"{flag} must be a time above zero, such as 90, 90s, 5m or 2h, not {text}")
    return float(match[1]) * _SECONDS[match[2]]

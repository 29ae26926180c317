"""A rule's thresholds: its `SET VARIABLE` lines, each explained by the nearest comment above it."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass

from tfprobe.analysis.sql_file import SqlFile

_THRESHOLD = re.compile(r"^((?:--.*\n)*)SET VARIABLE (\w+) = ([-\d_.e]+);", re.MULTILINE)


@dataclass(frozen=True)
class Threshold:
    name: str
    value: float
    about: str


def thresholds(rule: SqlFile) -> list[Threshold]:
    return [
        Threshold(name, float(value), " ".join(comment.replace("--", "").split()))
        for comment, name, value in _THRESHOLD.findall(rule.sql)
    ]


def with_thresholds(rule: SqlFile, values: Mapping[str, float]) -> SqlFile:
    def replaced(match: re.Match[str]) -> str:
        comment, name, default = match.groups()
        return f"{comment}SET VARIABLE {name} = {values.get(name, default)};"

    return dataclasses.replace(rule, sql=_THRESHOLD.sub(replaced, rule.sql))

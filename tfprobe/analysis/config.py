"""What the user has configured: `[tool.tfprobe]` in pyproject.toml, and the memory limit."""

import difflib
import math
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfprobe.analysis.sql_file import SqlFile, read_text
from tfprobe.analysis.thresholds import thresholds
from tfprobe.errors import TfprobeError
from tfprobe.sizes import parse_size

MEMORY_VARIABLE, LEAST_MEMORY_MB = "TFPROBE_MAX_MEMORY", 250
DEFAULT_MEMORY_BYTES = 2 * 10**9


@dataclass(frozen=True)
class Config:
    ignore: frozenset[str] = frozenset()
    thresholds: dict[str, dict[str, float]] = field(default_factory=dict)


def chosen_memory_limit() -> int | None:
    text = os.environ.get(MEMORY_VARIABLE)
    return parse_size(text, MEMORY_VARIABLE, LEAST_MEMORY_MB) if text else None


def load_config(folder: Path, rules: Mapping[str, SqlFile]) -> Config:
    """From the nearest pyproject.toml, in the folder or above it, that has the table."""
    for path in filter(Path.is_file, (parent / "pyproject.toml" for parent in (folder, *folder.parents))):
        # Another tool's broken file is none of tfprobe's business.
        if b"tfprobe" not in path.read_bytes().replace(b"\0", b""):
            continue
        try:
            tools = _table(tomllib.loads(read_text(path)).get("tool", {}), "tool")
            if "tfprobe" in tools:
                return _parse(_table(tools["tfprobe"], "tool.tfprobe"), rules)
        except ValueError as error:
            raise TfprobeError(f"{path}: {error}") from None
    return Config()


def _parse(table: dict[str, Any], rules: Mapping[str, SqlFile]) -> Config:
    _check_names(table, ("ignore", "thresholds"), "key of [tool.tfprobe]")
    ignore = table.get("ignore", [])
    if not isinstance(ignore, list) or not all(isinstance(entry, str) for entry in ignore):
        raise ValueError('ignore must be a list of rules and finding ids, such as ["retracing"]')
    _check_names([entry.partition(":")[0] for entry in ignore], rules, "rule")
    per_rule = _table(table.get("thresholds", {}), "tool.tfprobe.thresholds")
    _check_names(per_rule, rules, "rule")
    for rule, values in per_rule.items():
        known = [threshold.name for threshold in thresholds(rules[rule])]
        _check_names(_table(values, f"tool.tfprobe.thresholds.{rule}"), known, f"threshold of {rule}")
        for name, value in values.items():
            if type(value) not in (int, float) or not math.isfinite(value) or value < 0:
                raise ValueError(f"{rule}.{name} must be a number, 0 or more, not {value!r}")
            if name.endswith("_share") and value > 1:
                raise ValueError(f"{rule}.{name} is a share, from 0 to 1, not {value}")
    return Config(frozenset(ignore), per_rule)


def _table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be a table, as in [{name}]")
    return value


def _check_names(names: Collection[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            raise ValueError(
                f'"{name}" is no {what}; ' + (f'did you mean "{near[0]}"?' if near else f"there are {', '.join(known)}")
            )

"""Runs the rules and words their rows. The verdicts themselves are made in SQL."""

import string
from collections.abc import Mapping, Sequence
from decimal import Decimal
from importlib.resources import files
from pathlib import Path
from typing import Any

from tfprobe.analysis.config import Config
from tfprobe.analysis.database import Database, open_runs, sql_errors
from tfprobe.analysis.library import library
from tfprobe.analysis.overview import overview
from tfprobe.analysis.ranking import rank
from tfprobe.analysis.sql_file import SqlFile, load_folder
from tfprobe.analysis.thresholds import with_thresholds
from tfprobe.analysis.verdicts import BASES, SEVERITIES, Finding, Location, Passed, Skipped, Verdicts
from tfprobe.errors import TfprobeError
from tfprobe.store.run import Run

# Every other column of a rule's row is evidence, unless its name starts with "_": that one only serves the wording.
_RESERVED = ("kind", "subject", "severity", "basis", "file", "line", "step_share", "caused_by", "skipped")
_TYPES: dict[str, Any] = {"file": str, "line": int, "step_share": int | float, "caused_by": list}


def load_rules(folders: Sequence[Path] = ()) -> dict[str, SqlFile]:
    """The built-in rules and the user's own, which replace any of the same name."""
    rules = load_folder(Path(str(files("tfprobe.analyzers"))))
    for folder in folders:
        own = load_folder(folder)
        if not own:
            raise TfprobeError(f"{folder} is not a folder of *.sql rules")
        rules |= own
    return rules


def analyze(
    runs: Sequence[Run],
    rules: Mapping[str, SqlFile],
    target: str | None = None,
    config: Config | None = None,
    *,
    with_overviews: bool = False,
) -> Verdicts:
    config, verdicts, found = config or Config(), Verdicts(), []
    for run in runs:
        with open_runs([run]) as database:
            database.set_variable("target", target or run.manifest().get("target"))
            for rule in rules.values():
                rows = _rows(database, run, rule, config)
                findings = [
                    (_finding(run, rule, row), row.get("caused_by") or []) for row in rows if not row.get("skipped")
                ]
                shown = [pair for pair in findings if pair[0].id not in config.ignore]
                found += shown
                if not rows:
                    verdicts.passed.append(Passed(run.name, rule.name))
                elif not shown:
                    reasons = (
                        ["its findings are ignored in pyproject.toml"]
                        if findings
                        else [str(row["skipped"]) for row in rows]
                    )
                    verdicts.skipped.append(Skipped(run.name, rule.name, "; ".join(sorted(set(reasons)))))
            if with_overviews:
                with sql_errors(f"{run.name} could not be read"):
                    verdicts.overviews[run.name] = overview(database)
    verdicts.findings = rank(found)
    return verdicts


def _rows(database: Database, run: Run, rule: SqlFile, config: Config) -> list[dict[str, Any]]:
    if rule.name in config.ignore:
        return [{"skipped": "ignored in pyproject.toml"}]
    with sql_errors(f"the rule {rule.name} failed on {run.name}"):
        database.define_views(library().views_read_by(rule.sql), computed=True)
        return database.rows(with_thresholds(rule, config.thresholds.get(rule.name, {})).sql)


def _finding(run: Run, rule: SqlFile, row: dict[str, Any]) -> Finding:
    row = {name: _tidy(value) for name, value in row.items()}
    templates = rule.fields | rule.sections.get(str(row.get("kind")), {})
    severity, basis = row.get("severity") or "warning", row.get("basis") or "measured"
    if severity not in SEVERITIES or basis not in BASES:
        raise TfprobeError(f"{rule.path}: severity must be one of {SEVERITIES}, and basis one of {BASES}")
    for column, expected in _TYPES.items():
        if not isinstance(row.get(column), expected | None):
            raise TfprobeError(f"{rule.path}: its column {column} has the wrong type, as in {row[column]!r}")
    try:
        title, fix = (_Wording().vformat(templates[key], (), row) for key in ("title", "fix"))
        notes = {
            key: _Wording().vformat(templates[key], (), row).strip() for key in ("why", "query") if key in templates
        }
    except (LookupError, ValueError, TypeError) as error:
        raise TfprobeError(f"{rule.path}: its header needs a title and a fix that fit its columns: {error}") from None
    return Finding(
        id=f"{rule.name}:{row['subject']}" if row.get("subject") is not None else rule.name,
        run=run.name,
        rule=rule.name,
        severity=severity,
        basis=basis,
        caused_by=None,
        title=title,
        evidence={name: row[name] for name in row if _is_evidence(name) and row[name] is not None} | notes,
        fix=fix,
        location=Location(row["file"], row["line"]) if row.get("file") and row.get("line") else None,
        step_share=row.get("step_share"),
    )


def _is_evidence(column: str) -> bool:
    return column not in _RESERVED and not column.startswith("_")


def _tidy(value: Any) -> Any:
    """Four figures are more than any of the measurements has."""
    if isinstance(value, Decimal) and value == int(value):
        return int(value)
    return float(f"{value:.4g}") if isinstance(value, float | Decimal) else value


class _Wording(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list):
            return ", ".join(map(str, value))
        text = "unknown" if value is None else format(value, format_spec)
        return f"{value:,.0f}" if isinstance(value, float) and "e+" in text else text

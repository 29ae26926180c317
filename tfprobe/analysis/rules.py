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
from tfprobe.analysis.overview import Rows, overview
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
    config, verdicts = config or Config(), Verdicts()
    found: list[tuple[Finding, Sequence[str]]] = []
    for run in runs:
        # Each worker of a job is judged alone, since each has its own cores and limits.
        per_worker: dict[str, list[Rows]] = {name: [] for name in rules}
        for part in run.parts:
            manifest = part.manifest()
            rank_column = {} if manifest.rank is None else {"rank": manifest.rank}
            with open_runs([Run(run.path, (part,))]) as database:
                database.set_variable("target", target or manifest.target)
                for name, rule in rules.items():
                    per_worker[name].append([rank_column | row for row in _rows(database, run, rule, config)])
                if with_overviews:
                    with sql_errors(f"{run.name} could not be read"):
                        verdicts.overviews.setdefault(run.name, []).append(overview(database))
        for name, rule in rules.items():
            found += _conclude(verdicts, run, rule, per_worker[name], config)
    verdicts.findings = rank(found)
    return verdicts


def _conclude(
    verdicts: Verdicts, run: Run, rule: SqlFile, per_worker: list[Rows], config: Config
) -> list[tuple[Finding, Sequence[str]]]:
    """Returns the rule's findings, each with its possible causes. With none, lists it as passed or skipped."""
    rows = [row for own_rows in per_worker for row in own_rows]
    findings = [(_finding(run, rule, row), row.get("caused_by") or []) for row in rows if not row.get("skipped")]
    if len(per_worker) > 1:
        # Workers run the same code, so the one that suffers most stands for all.
        findings = list({pair[0].id: pair for pair in sorted(findings, key=lambda pair: pair[0].importance)}.values())
    shown = [pair for pair in findings if pair[0].id not in config.ignore]
    if findings and not shown:
        verdicts.skipped.append(Skipped(run.name, rule.name, "its findings are ignored in pyproject.toml"))
    elif not findings and all(per_worker):
        reasons = {str(row["skipped"]) for row in rows}
        verdicts.skipped.append(Skipped(run.name, rule.name, "; ".join(sorted(reasons))))
    elif not findings:
        verdicts.passed.append(Passed(run.name, rule.name))
    return shown


def _rows(database: Database, run: Run, rule: SqlFile, config: Config) -> Rows:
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

"""Runs the rules and words their rows. The verdicts themselves are made in SQL."""

import string
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from tfprobe.analysis.batch import Query, answer
from tfprobe.analysis.config import Config
from tfprobe.analysis.database import Rows
from tfprobe.analysis.overview import QUERIES, Overview
from tfprobe.analysis.ranking import rank
from tfprobe.analysis.sql_file import SqlFile
from tfprobe.analysis.thresholds import with_thresholds
from tfprobe.analysis.verdicts import BASES, SEVERITIES, Finding, Location, Passed, Skipped, Verdicts
from tfprobe.errors import TfprobeError
from tfprobe.progress import progress
from tfprobe.store.run import Run

# Every other column of a rule's row is evidence, unless its name starts with "_": that one only serves the wording.
_RESERVED = ("kind", "subject", "severity", "basis", "file", "line", "step_share", "caused_by", "skipped")
_NOTES = ("why", "query", "chart")
_TYPES: dict[str, Any] = {"file": str, "line": int, "step_share": int | float, "caused_by": list}


def analyze(
    runs: Sequence[Run],
    rules: Mapping[str, SqlFile],
    target: str | None = None,
    config: Config | None = None,
    *,
    with_overviews: bool = False,
    charts: Mapping[str, str] | None = None,
) -> Verdicts:
    """Overviews and charts are queried along with the rules, since they read the same views."""
    config, verdicts = config or Config(), Verdicts()
    found: list[tuple[Finding, Sequence[str]]] = []
    with progress("Analysing", sum(len(run.parts) for run in runs)) as advance:
        for run in runs:
            judging = {
                name: Query(
                    with_thresholds(rule, config.thresholds.get(name, {})).sql, f"the rule {name} failed on {run.name}"
                )
                for name, rule in rules.items()
                if name not in config.ignore
            }
            showing, drawing = (
                {name: Query(sql, f"{run.name} could not be read") for name, sql in wanted.items()}
                for wanted in (QUERIES if with_overviews else {}, charts or {})
            )
            queries = [*judging.values(), *showing.values(), *drawing.values()]
            # Each worker of a job is judged alone, since each has its own cores and limits.
            per_worker: dict[str, list[Rows]] = {name: [] for name in rules}
            for part in run.parts:
                manifest = part.manifest()
                answers = answer(Run(run.path, (part,)), queries, target or manifest.target, advance)
                rank_column = {} if manifest.rank is None else {"rank": manifest.rank}
                for name in rules:
                    rows = answers[judging[name]] if name in judging else [{"skipped": "ignored in pyproject.toml"}]
                    per_worker[name].append([rank_column | row for row in rows])
                if with_overviews:
                    overview = Overview(**{name: answers[query] for name, query in showing.items()})
                    verdicts.overviews.setdefault(run.name, []).append(overview)
                verdicts.charts.setdefault(run.name, []).append({name: answers[one] for name, one in drawing.items()})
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
        notes = {key: _Wording().vformat(templates[key], (), row).strip() for key in _NOTES if key in templates}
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

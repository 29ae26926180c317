"""Runs the rules. The verdicts themselves are made in SQL."""

from collections.abc import Mapping, Sequence

from tfprobe.analysis.batch import Query, answer
from tfprobe.analysis.config import Config
from tfprobe.analysis.database import Rows
from tfprobe.analysis.overview import QUERIES, WORKERS, Overview
from tfprobe.analysis.ranking import merged, rank
from tfprobe.analysis.sql_file import SqlFile
from tfprobe.analysis.thresholds import with_thresholds
from tfprobe.analysis.verdicts import Context, Finding, Passed, Skipped, Verdicts
from tfprobe.analysis.wording import finding_of
from tfprobe.progress import Advance, progress
from tfprobe.store.run import Run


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
    with progress("Analysing", sum(len(run.parts) for run in runs)) as advance:
        return merged(
            [_analyze(run, rules, target, config or Config(), with_overviews, charts or {}, advance) for run in runs]
        )


def _analyze(
    run: Run,
    rules: Mapping[str, SqlFile],
    target: str | None,
    config: Config,
    with_overviews: bool,
    charts: Mapping[str, str],
    advance: Advance,
) -> Verdicts:
    judging = {
        name: Query(with_thresholds(rule, config.thresholds.get(name, {})).sql, f"the rule {name} failed on {run.name}")
        for name, rule in rules.items()
        if name not in config.ignore
    }
    unreadable = f"{run.name} could not be read"
    showing = {name: Query(sql, unreadable) for name, sql in QUERIES.items() if with_overviews}
    drawing = {name: Query(sql, unreadable) for name, sql in charts.items()}
    workers = Query(WORKERS, unreadable)
    of_job = [judging[name] for name in judging if rules[name].fields.get("scope") == "job"] + [
        workers
    ] * with_overviews
    of_each = [query for query in (*judging.values(), *showing.values(), *drawing.values()) if query not in of_job]

    # Each worker of a job is judged alone, since each has its own cores and limits.
    manifests, is_alone = [part.manifest() for part in run.parts], len(run.parts) == 1
    per_part = [
        answer([run.with_only(part)], of_each + of_job * is_alone, {"target": target or manifest.target}, advance)
        for part, manifest in zip(run.parts, manifests, strict=True)
    ]
    whole = per_part[0] if is_alone or not of_job else answer([run], of_job, {"target": target or manifests[0].target})

    def rows_of(query: Query | None) -> list[Rows]:
        if query is None or query in of_job:
            return [whole[query] if query else [{"skipped": "ignored in pyproject.toml"}]]
        ranks = [{} if manifest.rank is None else {"rank": manifest.rank} for manifest in manifests]
        return [[own | row for row in answers[query]] for own, answers in zip(ranks, per_part, strict=True)]

    verdicts = Verdicts()
    found = [
        pair for name in rules for pair in _conclude(verdicts, run, rules[name], rows_of(judging.get(name)), config)
    ]
    verdicts.findings = rank(found)
    if with_overviews:
        verdicts.contexts[run.name] = Context(
            arguments=list(run.names),
            manifests=manifests,
            overviews=[Overview(**{name: answers[one] for name, one in showing.items()}) for answers in per_part],
            charts=[{name: answers[one] for name, one in drawing.items()} for answers in per_part],
            workers=whole[workers],
        )
    return verdicts


def _conclude(
    verdicts: Verdicts, run: Run, rule: SqlFile, per_worker: list[Rows], config: Config
) -> list[tuple[Finding, Sequence[str]]]:
    """Returns the rule's findings, each with its possible causes. With none, lists it as passed or skipped."""
    rows = [row for own_rows in per_worker for row in own_rows]
    findings = [(finding_of(run, rule, row), row.get("caused_by") or []) for row in rows if not row.get("skipped")]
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

"""Compares two runs. The verdict and each kind of change come from queries/diff/."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tfprobe.analysis.batch import Query, answer
from tfprobe.analysis.config import Config
from tfprobe.analysis.database import Rows
from tfprobe.analysis.library import shipped_queries
from tfprobe.analysis.rules import analyze
from tfprobe.analysis.sql_file import SqlFile
from tfprobe.analysis.verdicts import Finding, Verdicts
from tfprobe.progress import progress
from tfprobe.store.manifest import Manifest
from tfprobe.store.run import Run

DEFAULT_NOISE_PERCENT = 12


@dataclass(frozen=True)
class Side:
    name: str
    manifest: Manifest
    workers: int
    # Those that the other side was judged not to have.
    own_findings: list[Finding]


@dataclass(frozen=True)
class Diff:
    base: Side
    new: Side
    verdict: dict[str, Any]
    rows: dict[str, Rows]


def diff(
    base: Run,
    new: Run,
    rules: Mapping[str, SqlFile],
    target: str | None,
    config: Config,
    noise_percent: float = DEFAULT_NOISE_PERCENT,
) -> Diff:
    runs = list(dict.fromkeys([base, new]))
    queries = {name: Query(sql, "the runs could not be compared") for name, sql in shipped_queries("diff").items()}
    variables: dict[str, str | float] = {"base": base.name, "new": new.name, "noise": noise_percent / 100}
    variables["scalene_differs"] = base.parts[0].manifest().scalene != new.parts[0].manifest().scalene
    with progress("Comparing", 1) as advance:
        answers = answer(runs, list(queries.values()), variables, advance)
    rows = {name: answers[query] for name, query in queries.items()}
    verdicts = analyze(runs, rules, target, config)
    sides = [_side(run, other, verdicts) for run, other in ((base, new), (new, base))]
    (verdict,) = rows.pop("verdict")
    return Diff(sides[0], sides[1], verdict, rows)


def _side(run: Run, other: Run, verdicts: Verdicts) -> Side:
    own, others = ([finding for finding in verdicts.findings if finding.run == one.name] for one in (run, other))
    unjudged = {skipped.rule for skipped in verdicts.skipped if skipped.run == other.name}
    # Renaming a layer or a variable changes its finding's id, so each of the other side's findings accounts for one.
    unmatched = [finding for finding in others if not any(_is_like(finding, mine) for mine in own)]
    alone = []
    for finding in own:
        if finding.rule in unjudged or any(_is_like(finding, theirs) for theirs in others):
            continue
        if renamed := [one for one in unmatched if (one.rule, one.severity) == (finding.rule, finding.severity)]:
            unmatched.remove(renamed[0])
        else:
            alone.append(finding)
    return Side(run.name, run.parts[0].manifest(), len(run.parts), alone)


def _is_like(one: Finding, other: Finding) -> bool:
    return one.id == other.id and (one.severity == "note") == (other.severity == "note")

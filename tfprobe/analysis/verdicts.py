"""What the rules conclude."""

from dataclasses import dataclass, field
from typing import Any

from tfprobe.analysis.database import Rows
from tfprobe.analysis.overview import Overview

SEVERITIES = ("note", "warning", "error")
BASES = ("predicted", "measured")


@dataclass(frozen=True)
class Location:
    file: str
    line: int


@dataclass(frozen=True)
class Finding:
    id: str
    run: str
    rule: str
    severity: str
    basis: str
    caused_by: str | None
    title: str
    evidence: dict[str, Any]
    fix: str
    location: Location | None
    step_share: float | None

    @property
    def importance(self) -> tuple[int, int, float]:
        return SEVERITIES.index(self.severity), BASES.index(self.basis), self.step_share or 0


@dataclass(frozen=True)
class Passed:
    run: str
    rule: str


@dataclass(frozen=True)
class Skipped:
    run: str
    rule: str
    reason: str


@dataclass
class Verdicts:
    findings: list[Finding] = field(default_factory=list)
    passed: list[Passed] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    # Per run, one for each of its parts.
    overviews: dict[str, list[Overview]] = field(default_factory=dict)
    charts: dict[str, list[dict[str, Rows]]] = field(default_factory=dict)

    def reach(self, severity: str) -> bool:
        return any(SEVERITIES.index(finding.severity) >= SEVERITIES.index(severity) for finding in self.findings)

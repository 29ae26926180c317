"""Ties symptoms to their causes, and orders findings by what fixing them is worth."""

import dataclasses
from collections.abc import Sequence

from tfprobe.analysis.verdicts import Finding, Verdicts


def rank(found: Sequence[tuple[Finding, Sequence[str]]]) -> list[Finding]:
    """Each finding comes with the rules that would explain it. A cause goes just before its symptoms."""
    found = sorted(sorted(found, key=lambda pair: pair[0].id), key=lambda pair: pair[0].importance, reverse=True)
    causes = [finding for finding, rules in found if finding.severity != "note" and not rules]
    families: dict[tuple[str, str], list[Finding]] = {}
    for finding, rules in found:
        cause = next((other for other in causes if other.run == finding.run and other.rule in rules), finding)
        family = families.setdefault((cause.run, cause.id), [cause])
        if cause is not finding:
            family.append(dataclasses.replace(finding, caused_by=cause.id))
    return [finding for family in families.values() for finding in family]


def merged(per_run: Sequence[Verdicts]) -> Verdicts:
    """Several runs' verdicts as one, with each cause still just before its symptoms."""
    whole = Verdicts()
    families: dict[tuple[str, str], list[Finding]] = {}
    for verdicts in per_run:
        whole.passed += verdicts.passed
        whole.skipped += verdicts.skipped
        whole.contexts |= verdicts.contexts
        for finding in verdicts.findings:
            families.setdefault((finding.run, finding.caused_by or finding.id), []).append(finding)
    ordered = sorted(families.values(), key=lambda family: max(one.importance for one in family), reverse=True)
    whole.findings = [finding for family in ordered for finding in family]
    return whole

"""Ties symptoms to their causes, and orders findings by what fixing them is worth."""

import dataclasses
from collections.abc import Sequence

from tfprobe.analysis.verdicts import Finding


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

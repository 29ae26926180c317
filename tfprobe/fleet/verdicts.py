"""The rules on many runs."""

import functools
from collections.abc import Mapping, Sequence

from tfprobe.analysis.config import Config
from tfprobe.analysis.ranking import merged
from tfprobe.analysis.rules import analyze
from tfprobe.analysis.sql_file import SqlFile
from tfprobe.analysis.verdicts import Skipped, Verdicts
from tfprobe.fleet.mapping import Damaged, each
from tfprobe.fleet.sources import Source
from tfprobe.store.run import Run


def analyze_each(
    sources: Sequence[Source],
    rules: Mapping[str, SqlFile],
    target: str | None,
    config: Config,
    with_overviews: bool,
    scheduler: str | None,
) -> tuple[Verdicts, list[Damaged]]:
    """Every rule is skipped on a damaged run."""
    work = functools.partial(_analyze, rules, target and str(target), config, with_overviews)
    results, damaged = each(sources, work, scheduler)
    verdicts = merged(results)
    verdicts.skipped += [Skipped(one.run, rule, one.error) for one in damaged for rule in rules]
    return verdicts, damaged


def _analyze(
    rules: Mapping[str, SqlFile], target: str | None, config: Config, with_overviews: bool, run: Run
) -> Verdicts:
    return analyze([run], rules, target, config, with_overviews=with_overviews)

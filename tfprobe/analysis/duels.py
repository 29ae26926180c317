"""Judges the pairs of trials with which tune checks a winner."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import duckdb

from tfprobe.analysis.library import shipped_queries

# The numbers of pairs for which the query gives an interval.
LEAST_PAIRS, MOST_PAIRS = 3, 8


@dataclass(frozen=True)
class Outcome:
    """With no pairs, its figures are null."""

    baseline_ms: float
    own_ms: float
    speed_up: float
    interval: tuple[float, float] | None
    verdict: str


def outcome_of(pairs: Sequence[tuple[float, float]]) -> Outcome:
    rows = _connection().execute(shipped_queries("tune")["duel"], {"pairs": pairs}).fetchall()
    ((baseline_ms, own_ms, speed_up, low, high, verdict),) = rows
    return Outcome(baseline_ms, own_ms, speed_up, low and (low, high), verdict)


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    return duckdb.connect()

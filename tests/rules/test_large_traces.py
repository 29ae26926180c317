"""The shortcuts that make a large trace quick to read give what the plain way would."""

import random
from collections import Counter

import pytest
from support.scenes import rows
from support.traces import Trace

from tfprobe.ingest import xspace
from tfprobe.ingest.profiles import import_profiles


def imported(folder, trace):
    return import_profiles([trace.save(folder / "host.xplane.pb")], folder / "run")


def test_pieces_keep_their_order_and_their_own_stats(tmp_path, monkeypatch):
    monkeypatch.setattr(xspace, "EVENTS_PER_PIECE", 7)
    trace, expected = Trace(), [(start, start % 3 if start > 20 else None) for start in range(100)]
    for start, value in expected:
        trace.event("python", "work", start, 0.5, **({} if value is None else {"value": value}))
    query = (
        "SELECT offset_ps // 1000000000, int_value FROM events LEFT JOIN event_stats USING (event_id) ORDER BY event_id"
    )
    assert rows(imported(tmp_path, trace), query) == expected


@pytest.mark.parametrize("seed", range(3))
def test_ops_claim_each_moment_once_across_steps_and_waits(tmp_path, seed):
    rng, trace, claims = random.Random(seed), Trace(), dict.fromkeys(range(100), "runtime")
    for step in range(5):
        trace.step(20 * step, 20)
        trace.event("tf_Compute/0", "IteratorGetNextOp::DoCompute", 20 * step + 2, 6)
        claims |= dict.fromkeys(range(20 * step + 2, 20 * step + 8), "input")
    for thread in range(15):
        start, length = rng.randrange(90), rng.randrange(10)
        trace.op("dense/MatMul", "MatMul", start, length, thread=f"tf_Compute/{thread}")
        claims |= dict.fromkeys(range(start, start + length), "cpu")
    parts = rows(imported(tmp_path, trace), "SELECT step, part, round(seconds * 1e3, 6) FROM step_parts")
    assert {(step, part): ms for step, part, ms in parts} == Counter((ms // 20, part) for ms, part in claims.items())

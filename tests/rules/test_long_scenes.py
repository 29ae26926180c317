"""A long run's samples are merged before they are judged, which must change no figure."""

import pytest
from support.scenes import Scene, at, rows, span


def test_floors_leave_out_what_a_late_window_held_and_left(tmp_path):
    scene = Scene(tmp_path / "run", seconds=4000)
    scene.steps(length=10)
    scene.add("overheads", kind="window", **span(2500.5, 2502.5))
    for time in range(4000):
        used_mb = 100 if 2500 < time < 2503 else 500 + 300 * (time > 2500) + time % 3
        scene.add("process_samples", time_ns=at(time), rss_bytes=used_mb * 10**6)
    floors = rows(
        scene.finish(), "SELECT floor_mb, seen_mb FROM _memory_floors WHERE source = 'private' ORDER BY eighth"
    )
    assert floors == [(500, 500)] * 6 + [(500, 800)] * 2


def test_floors_are_those_of_each_eighth(tmp_path):
    scene = Scene(tmp_path / "run", seconds=4000)
    scene.steps(length=10)
    for time in range(4000):
        scene.add("process_samples", time_ns=at(time), rss_bytes=time * 10**6)
    query = "SELECT floor_mb, late_floor_mb, from_ns + eighth * eighth_ns, eighth_ns FROM _memory_floors"
    floors = rows(scene.finish(), query)
    assert len(floors) == 16
    for floor_mb, late_floor_mb, from_ns, eighth_ns in floors:
        starts = [(time_ns - at(0)) / 1e9 for time_ns in (from_ns, from_ns + eighth_ns // 2)]
        assert [floor_mb, late_floor_mb] == pytest.approx(starts, abs=1)

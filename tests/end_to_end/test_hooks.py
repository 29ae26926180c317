"""Hooks look like what they replace, call none of the program's code, and let its exceptions through."""

import json
import sys

import pytest
from support.cli import PROGRAMS, line_of, started, trace

INQUISITIVE, STRESS = PROGRAMS / "inquisitive.py", PROGRAMS / "stress.py"


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    traced = trace(tmp_path_factory.mktemp("inquisitive"), INQUISITIVE)
    assert traced.done.returncode == 0, traced.done.stderr
    return traced


@pytest.fixture(scope="module")
def found(traced):
    return json.loads(traced.done.stdout)


def test_every_hook_pickles_inspects_and_compares_as_its_original(found):
    differences = dict(found["hooks"])
    assert differences.pop("names") > 100
    assert differences == {"looks": [], "unequal": [], "parted": [], "unlisted": []}
    assert found["pickled"]


def test_tensorflows_spec_pickles_and_compares(found):
    assert found["specs"]


def test_an_exception_at_any_line_of_a_hook_reaches_the_program(found):
    assert found["interruptions"]["tried"] > 200
    assert found["interruptions"]["lost"] == []
    assert found["frames"] == []


def test_interrupted_hooks_cost_no_signal_and_no_later_step(traced):
    line = line_of(INQUISITIVE, "# afterwards")
    assert len(traced.sql(f"FROM steps WHERE line = {line}")) == 25
    assert traced.sql(f"FROM spans WHERE kind = 'step' AND line = {line}")
    assert traced.sql("FROM notices WHERE signal != 'further op windows'") == []


def test_no_method_or_property_of_the_programs_objects_is_called(traced, found):
    assert found["heard"] == []
    metrics = traced.sql("SELECT name, value FROM metrics WHERE name != 'loss' ORDER BY name")
    assert metrics == [{"name": "numpy", "value": 0.5}, {"name": "subclass", "value": 2.5}]


def test_a_line_written_while_the_profiler_is_hushed_goes_where_stderr_then_led(traced, found):
    assert found["captured"] == "captured\n"
    assert "captured" not in traced.done.stderr


def test_a_child_forked_during_a_census_has_the_programs_switch_interval(found):
    assert found["switch"]


def check_under_stress(folder, python, seed, rounds):
    with started(python, STRESS, seed, rounds, stderr=(folder / "log").open("w")) as plain:
        traced = trace(folder, "--python", python, STRESS, seed, rounds)
        expected = plain.communicate()[0]
    log = traced.done.stderr.replace("outside\n", "")[-5000:]
    assert (traced.done.returncode, traced.done.stdout) == (0, expected), log
    assert expected.startswith("faults: []\n")
    pauses = {row["kind"]: row["n"] for row in traced.sql("SELECT kind, count(*) AS n FROM overheads GROUP BY kind")}
    assert pauses["window"] > 2 and pauses["census"] > 2
    assert traced.sql("FROM notices WHERE reason NOT LIKE 'only the first%'") == []


def test_threads_finalizers_signals_forks_and_windows_change_nothing(tmp_path):
    check_under_stress(tmp_path, sys.executable, seed=1, rounds=150)


@pytest.mark.extra
def test_nor_do_they_under_other_pythons(tmp_path, other_python):
    check_under_stress(tmp_path, other_python, seed=2, rounds=400)

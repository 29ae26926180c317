import math
import random

import pytest
from support.scenes import MB, PID, SCRIPT, Scene, at, judge_imported, span
from support.traces import Trace

from tfprobe.analysis.database import open_runs
from tfprobe.analysis.library import load_rules

RULE = "memory-leak"


@pytest.fixture
def training(scene):
    scene.steps()
    scene.threads(7, available_mb=6000)
    return scene


def test_steady_growth_is_sized_with_the_time_left(training):
    training.memory(lambda time: 500 + 10 * time)
    training.add("heap_lines", time_ns=at(30), file=SCRIPT, line=21, growth_bytes=50 * MB)
    (finding,) = training.judge(RULE).findings
    sizes = [finding.evidence[name] for name in ("mb_per_step", "mb_per_minute", "minutes_left")]
    assert sizes == pytest.approx([1, 600, 10], rel=0.05)
    assert (finding.severity, finding.step_share, finding.location.line) == ("error", None, 21)


@pytest.mark.parametrize(
    "resident_mb",
    [
        pytest.param(lambda time: 500 + 200 * math.log(1 + time), id="logarithm"),
        pytest.param(lambda time: 500 + 60 * math.sqrt(time), id="square root"),
        pytest.param(lambda time: 500 + 80 * (time // 8), id="once an epoch"),
        pytest.param(lambda time: 500 + 5 * time + 100 * (time % 2), id="under a sawtooth"),
        pytest.param(
            lambda time: 500 + 5 * time + 80 * (34 < time < 37.5) - 13 * (time > 37.5), id="a late collection"
        ),
        pytest.param(lambda time: 500 + 10 * max(time - 15, 0), id="starts late"),
    ],
)
def test_growth_that_goes_on_is_found(training, resident_mb):
    training.memory(resident_mb)
    assert [finding.id for finding in training.judge(RULE).findings] == ["memory-leak:process"]


@pytest.mark.parametrize(
    "resident_mb",
    [
        pytest.param(lambda time: 500 + 20 * min(time, 25), id="cache that fills"),
        pytest.param(lambda time: 500 + 20 * min(time, 34), id="cache that fills late"),
        pytest.param(lambda time: 900 - 400 * math.exp(-time / 6), id="cache that fills ever more slowly"),
        pytest.param(lambda time: 500 + 50 * (time % 4), id="sawtooth"),
        pytest.param(lambda time: 500 + 20 * (time % 23), id="slow sawtooth"),
        pytest.param(lambda time: 500 + 800 * (time > 30), id="one jump"),
    ],
)
def test_growth_that_ends_passes(training, resident_mb):
    training.memory(resident_mb)
    assert training.judge(RULE).passed


@pytest.mark.parametrize("seed", range(4))
def test_noise_is_no_leak(training, seed):
    noise = random.Random(seed)
    training.memory(lambda _: noise.gauss(900, 60))
    assert training.judge(RULE).passed


def test_a_buffer_allocated_up_front_is_no_leak_while_it_fills(training):
    training.memory(lambda time: 500 + 10 * time, reserved_mb=lambda _: 3000)
    assert training.judge(RULE).passed


@pytest.mark.parametrize("mb_per_second", [0, 10])
def test_what_windows_leave_behind_is_no_leak_and_hides_none(training, mb_per_second):
    starts = (16, 21, 26, 31, 36)
    for start in starts:
        training.add("overheads", kind="window", **span(start, start + 1))
    training.memory(lambda time: 500 + 40 * sum(time > start for start in starts) + mb_per_second * time)
    verdicts = training.judge(RULE)
    assert (len(verdicts.findings), len(verdicts.passed)) == ((1, 0) if mb_per_second else (0, 1))


def test_a_long_run_is_judged_wherever_its_windows_fall(tmp_path):
    scene = Scene(tmp_path, seconds=745)
    scene.steps(length=1)
    for start in (3, 64, 560):
        scene.add("overheads", kind="window", **span(start, start + 3))
    scene.memory(lambda time: 500 + 10 * time)
    assert scene.judge(RULE).findings[0].evidence["mb_per_minute"] == pytest.approx(600, rel=0.05)


@pytest.mark.parametrize("leaks_from", [0, 31])
def test_a_leak_is_found_in_either_of_two_loops(tmp_path, leaks_from):
    scene = Scene(tmp_path, seconds=120)
    scene.steps(end=31)
    scene.steps(length=0.2, busy=0.05, start=31, kind="predict", loop_id=1)
    scene.memory(lambda time: 500 + 50 * (max(time - 31, 0) if leaks_from else min(time, 31)))
    assert scene.judge(RULE).findings[0].evidence["mb_per_minute"] == pytest.approx(3000, rel=0.05)


def test_growing_workers_are_one_finding(training):
    training.memory(lambda _: 500)
    for pid in (PID + 1, PID + 2):
        training.process(pid)
        training.memory(lambda time: 300 + 5 * time, pid=pid)
    (finding,) = training.judge(RULE).findings
    assert "2 worker processes" in finding.title
    assert finding.evidence["mb_per_minute"] == pytest.approx(600, rel=0.05)


def test_workers_that_pile_up_are_found(training):
    training.memory(lambda _: 500)
    for start in range(2, 40, 2):
        training.add("processes", PID + start, start_ns=at(start))
        training.memory(lambda _: 50, pid=PID + start, start=start)
    assert [finding.id for finding in training.judge(RULE).findings] == ["memory-leak:pile"]


def test_a_gpu_leak_is_measured_against_the_gpu(training):
    training.gpu()
    training.memory(lambda _: 500)
    training.allocator("GPU:0", lambda time: 100 * time)
    (finding,) = training.judge(RULE).findings
    assert finding.id == "memory-leak:GPU:0"
    assert finding.evidence["minutes_left"] == pytest.approx(2.1, abs=0.1)


@pytest.mark.parametrize(("since", "is_found"), [(0, True), (3.6, False)])
def test_growth_in_only_the_last_seconds_is_not_judged(tmp_path, since, is_found):
    scene = Scene(tmp_path, seconds=6)
    scene.steps()
    scene.threads(7)
    scene.memory(lambda time: 500 + 100 * max(time - since, 0))
    verdicts = scene.judge(RULE)
    reasons = ["last seconds" in one.reason for one in verdicts.skipped]
    assert (bool(verdicts.findings), reasons) == (is_found, [] if is_found else [True])


def test_a_short_run_says_so(tmp_path):
    scene = Scene(tmp_path, seconds=3)
    scene.steps()
    scene.memory(lambda time: 500 + 100 * time)
    assert "too short" in scene.judge(RULE).skipped[0].reason


@pytest.mark.parametrize(("mb_per_step", "found"), [(2, [2]), (0, [])])
def test_an_imported_trace_is_judged_by_its_gpu_allocator(tmp_path, mb_per_step, found):
    trace = Trace()
    for step in range(40):
        trace.step(10 * step, 9)
        trace.allocation("dense/MatMul", 10 * step + 1, in_use=(100 + mb_per_step * step) * MB)
        trace.allocation("dense/Relu", 10 * step + 5, in_use=(400 + mb_per_step * step) * MB)
    verdicts = judge_imported(tmp_path, trace, RULE)
    assert [round(finding.evidence["mb_per_step"]) for finding in verdicts.findings] == found
    assert not verdicts.skipped


def census(scene, size_mb, bound=None, line=27, **facts):
    facts = {"path": "replay[...]", "kind": "arrays", "type": "ndarray", "device": "CPU"} | facts
    for time in (20, 30):
        scene.add("censuses", time_ns=at(time), root_file=SCRIPT, objects=time, size_bytes=size_mb(time) * MB, **facts)
    scene.add("holder_lines", None, root_file=SCRIPT, path=facts["path"], file=SCRIPT, line=line, **bound or {})


@pytest.mark.parametrize(
    ("size_mb", "facts", "holder"),
    [
        (lambda time: 10 * time, {}, "replay[...] → ndarray"),
        (lambda _: 0, {"path": "clients[...]", "kind": "models", "type": "Sequential"}, "clients[...] → Sequential"),
    ],
)
def test_the_holder_is_named_with_the_line_that_fills_it(training, size_mb, facts, holder):
    training.memory(lambda time: 500 + 10 * time)
    census(training, size_mb, **facts)
    (finding,) = training.judge(RULE).findings
    assert (finding.evidence["holder"], finding.location.line) == (holder, 27)


@pytest.mark.parametrize(("held_mb", "is_said"), [(4.5, True), (10, False)])
def test_a_holder_of_only_a_part_of_the_growth_is_said_to_be_that(training, held_mb, is_said):
    training.memory(lambda time: 500 + 10 * time)
    census(training, lambda time: held_mb * time)
    why = training.judge(RULE).findings[0].evidence["why"]
    assert ("45% of the growth" in why, "of the growth" in why) == (is_said, is_said)


def test_a_large_variable_that_does_not_grow_is_not_blamed(training):
    training.memory(lambda time: 500 + 10 * time)
    census(training, lambda _: 400)
    assert "holder" not in training.judge(RULE).findings[0].evidence


@pytest.mark.parametrize(("fill_share", "is_leak"), [(0.5, False), (0.001, True)])
def test_a_bounded_holder_clears_a_run_if_it_will_fit(training, fill_share, is_leak):
    training.memory(lambda time: 500 + 10 * time)
    census(training, lambda time: 10 * time, fill_share=fill_share)
    verdicts = training.judge(RULE)
    assert (len(verdicts.findings), len(verdicts.passed)) == (is_leak, not is_leak)


@pytest.mark.parametrize(("items", "severity"), [(60, "note"), (None, "note"), (10**6, "error")])
def test_a_cache_with_a_bound_in_its_source_is_said_to_be_still_growing(training, items, severity):
    training.memory(lambda time: 500 + 10 * time)
    census(training, lambda time: 10 * time, {"bound_line": 25, "bound_items": items})
    (finding,) = training.judge(RULE).findings
    assert (finding.severity, "still growing, but line 25" in finding.fix) == (severity, severity == "note")


@pytest.mark.parametrize(
    ("freed_mb", "found"), [(lambda time: 10 * time, ["freed memory"]), (lambda time: 60 * math.log(1 + time), [])]
)
def test_freed_memory_is_a_leak_only_if_it_does_not_settle(training, freed_mb, found):
    training.memory(lambda time: 500 + freed_mb(time))
    for time in training.ticks():
        training.add("heap_samples", time_ns=at(time), live_bytes=200 * MB, freed_bytes=round(freed_mb(time) * MB))
    verdicts = training.judge(RULE)
    assert ([finding.evidence["what"] for finding in verdicts.findings], verdicts.skipped) == (found, [])


@pytest.mark.parametrize(("mb_per_second", "is_note"), [(2, True), (10, False)])
def test_a_little_freed_memory_is_only_a_note(training, mb_per_second, is_note):
    training.memory(lambda time: 500 + mb_per_second * time)
    for time in training.ticks():
        training.add(
            "heap_samples", time_ns=at(time), live_bytes=200 * MB, freed_bytes=round(mb_per_second * time * MB)
        )
    assert [finding.severity == "note" for finding in training.judge(RULE).findings] == [is_note]


@pytest.mark.parametrize(("reserved_mb", "found"), [(4, []), (10, ["objects"])])
def test_free_pages_that_come_back_into_use_are_no_python_objects(training, reserved_mb, found):
    def settling(time):
        return 30 * math.log(5 + time)

    training.memory(lambda time: 500 + 10 * settling(time), lambda time: 3000 + reserved_mb * settling(time))
    for time in training.ticks():
        training.add("heap_samples", time_ns=at(time), live_bytes=200 * MB, freed_bytes=round(4 * settling(time) * MB))
    verdicts = training.judge(RULE)
    assert ([finding.evidence["what"] for finding in verdicts.findings], verdicts.skipped) == (found, [])


def test_small_growth_with_no_cause_is_only_a_note(training):
    for time in training.ticks():
        training.add("heap_samples", time_ns=at(time), live_bytes=round((200 + time) * MB))
    assert [finding.severity for finding in training.judge(RULE).findings] == ["note"]


@pytest.mark.parametrize(("below", "severity"), [([("TFRecord", 1)], "note"), ([], "error")])
def test_a_dataset_cache_explains_growth_only_while_it_fills(training, below, severity):
    trace = Trace()
    trace.wait(0, 1, ("Root", 1), ("MemoryCacheImpl", 1), *below)
    training.window(trace)
    training.add("dataset_stages", stage="Cache", file=SCRIPT, line=6)
    training.memory(lambda time: 500 + 10 * time)
    assert [finding.severity for finding in training.judge(RULE).findings] == [severity]


@pytest.mark.parametrize(
    ("resident_mb", "severity"),
    [
        pytest.param(lambda time: 500 + 200 * math.log(1 + time), "warning", id="logarithm"),
        pytest.param(
            lambda time: 500 + 10 * time + 40 * min(time, 16), "warning", id="five times slower than at first"
        ),
        pytest.param(lambda time: 500 + 10 * time + 300 * (time > 3), "error", id="steady after a warm-up"),
        pytest.param(lambda time: 500 + 80 * (time // 8), "error", id="even stairs"),
    ],
)
def test_only_growth_that_keeps_its_pace_is_an_error(training, resident_mb, severity):
    training.memory(resident_mb)
    (finding,) = training.judge(RULE).findings
    assert (finding.severity, finding.evidence["is_slowing"]) == (severity, severity == "warning")


@pytest.mark.parametrize(
    ("quick_calls", "is_one_function", "severities"),
    [
        pytest.param(lambda _: 0, True, ["error"], id="every call"),
        pytest.param(lambda _: 20, True, ["error"], id="once an epoch"),
        pytest.param(lambda graph: graph // 30, True, ["warning"], id="a little less often"),
        pytest.param(lambda graph: int(1.1**graph) // 10, True, [], id="ever more seldom"),
        pytest.param(lambda graph: 30 * (graph == 75), True, [], id="stopped"),
        pytest.param(lambda graph: int(1.1**graph) // 10, False, ["error"], id="new functions"),
    ],
)
def test_a_warm_up_of_tracing_is_no_leak(scene, quick_calls, is_one_function, severities):
    scene.threads(1)
    scene.add("loops", loop_id=0, kind="function", function="step", file=SCRIPT, line=30)
    for graph in range(76):
        start = 1 + graph / 2
        scene.add("calls", loop_id=0, **span(start, start + 0.3), built_graph=True)
        scene.add("tracings", loop_id=0, start_ns=at(start), owner_id=0 if is_one_function else graph)
        for call in range(quick_calls(graph)):
            scene.add("calls", loop_id=0, **span(start + 0.3 + call / 1000, start + 0.3005 + call / 1000))
    scene.memory(lambda time: 500 + 10 * time)
    verdicts = scene.judge(RULE)
    assert ([one.severity for one in verdicts.findings], len(verdicts.passed)) == (severities, not severities)


@pytest.mark.parametrize("has_models", [False, True])
def test_a_few_mb_get_a_note_only_if_models_pile_up(scene, has_models):
    scene.steps()
    scene.threads(7, available_mb=100_000)
    for time in scene.ticks():
        scene.add("heap_samples", time_ns=at(time), live_bytes=round((200 + time / 4) * MB))
    if has_models:
        census(scene, lambda _: 0, path="clients[...]", kind="models", type="Sequential")
    verdicts = scene.judge(RULE)
    assert ([one.severity for one in verdicts.findings], len(verdicts.passed)) == (
        ["note"] * has_models,
        not has_models,
    )


def test_each_line_that_leaks_has_a_row(training):
    training.memory(lambda time: 500 + 10 * time)
    census(training, lambda time: 6 * time)
    census(training, lambda time: 4 * time, line=33, path="losses[...]")
    with open_runs([training.finish()]) as database:
        found = database.rows(load_rules()[RULE].sql)
    assert [(row["line"], round(row["_share"], 1)) for row in found] == [(27, 0.6), (33, 0.4)]


def test_memory_that_is_freed_on_the_way_out_is_still_a_leak(scene):
    scene.threads(1)
    scene.memory(lambda time: 100 + 20 * time if time < 39.6 else 10)
    assert [finding.rule for finding in scene.judge("memory-leak").findings] == ["memory-leak"]


@pytest.mark.parametrize(("mb_per_second", "is_leak"), [(10, False), (100, True)])
def test_growth_that_reading_a_graph_accounts_for_is_not_judged(training, mb_per_second, is_leak):
    training.memory(lambda time: 500 + mb_per_second * time)
    for second in range(1, 39):
        training.add("overheads", kind="graph", **span(second, second + 0.2))
    verdicts = training.judge(RULE)
    reasons = ["read a large graph" in one.reason for one in verdicts.skipped]
    assert (len(verdicts.findings), reasons) == ((1, []) if is_leak else (0, [True]))

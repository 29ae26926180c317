"""A wait belongs to what is waited for."""

import pytest
from support.invariants import check_account
from support.scenes import PID, SCRIPT, Scene, at, rows, span
from support.traces import Trace

from tfprobe.analysis.library import load_rules
from tfprobe.analysis.rules import analyze
from tfprobe.report.wording.run import account_of

STEPS, STEP_LINE, READ_LINE = 100, 30, 31


def seconds_by_phase(run):
    return dict(rows(run, f"SELECT phase, round(sum(seconds), 1) FROM phases WHERE start_ns >= {at(2)} GROUP BY ALL"))


def queueing(folder, parts, kernel_ms, steps_a_round=1, kind="function"):
    """Each call takes 2 ms. After each round of them come the parts, as a kind of span and its ms."""
    round_ms = 2 * steps_a_round + sum(ms for _, ms in parts)
    scene, trace = Scene(folder, seconds=2 + STEPS // steps_a_round * round_ms / 1000), Trace()
    scene.gpu()
    scene.add("loops", loop_id=0, kind=kind, function="train_step", file=SCRIPT, line=STEP_LINE)
    for turn in range(STEPS // steps_a_round):
        time = 2 + turn * round_ms / 1000
        for step in range(steps_a_round):
            scene.add("calls", loop_id=0, **span(time, time + 0.002), built_graph=False)
            scene.spend("step", time, time := time + 0.002, line=STEP_LINE, loop_id=0)
            if turn < 3:
                trace.kernel("dense/MatMul", "MatMul", turn * round_ms + 1 + step * kernel_ms, kernel_ms)
        for part, ms in parts:
            loop_id = 0 if kind == "fit" else None
            scene.spend(
                part, time, time := time + ms / 1000, line=READ_LINE, loop_id=loop_id, entries=int(part != "step")
            )
    trace.event("python", "edges", 0, 3 * round_ms)
    scene.window(trace, length=3 * round_ms / 1000)
    return scene


@pytest.mark.parametrize(
    ("reader", "facts"),
    [
        ("python", {"activity": "eager", "callee": "scalar"}),
        ("python", {"activity": "python"}),
        ("checkpoints", {"activity": "setup"}),
        ("callbacks", {"activity": "keras", "callback": "ProgbarLogger.on_train_batch_end"}),
    ],
)
def test_the_line_that_reads_a_result_is_not_charged_for_the_step(tmp_path, reader, facts):
    scene = queueing(tmp_path, [(reader, 98)], kernel_ms=98)
    scene.activity(1, line=READ_LINE, start=2, span=reader, **facts)
    scene.threads(0.05)
    verdicts = scene.judge("periodic-work", "slow-python")
    assert (verdicts.findings, len(verdicts.passed)) == ([], 2)
    run = scene.finish()
    assert seconds_by_phase(run)["training"] == pytest.approx(9.9, abs=0.1)
    assert rows(run, "SELECT DISTINCT line, waited_at.line AS stood FROM phases WHERE waited_for = 'device'") == [
        (30, 31)
    ]
    assert rows(run, "SELECT round(step_share, 1) FROM step_time WHERE part = 'GPU kernels'") == [(1,)]
    check_account(run)


@pytest.mark.parametrize(("has_gpu", "phase"), [(True, "training"), (False, "python")])
def test_with_no_window_a_sample_in_a_read_shows_the_wait_where_there_is_a_queue(scene, has_gpu, phase):
    scene.gpu(used=has_gpu)
    scene.steps(length=1, busy=0.01, kind="function", start=0)
    for second in range(40):
        scene.spend("step", second, second + 0.01, line=STEP_LINE, loop_id=0)
        scene.spend("python", second + 0.01, second + 1)
    scene.activity(1, "eager", line=READ_LINE, start=0, span="python", is_reading=True)
    assert seconds_by_phase(scene.finish())[phase] > 37


def test_keras_own_wait_is_the_steps_where_no_hook_saw_it(tmp_path):
    scene = queueing(tmp_path, [("fit", 98)], kernel_ms=98, kind="fit")
    scene.threads(0.01)
    assert rows(scene.finish(), "SELECT round(step_ms, -1) FROM loop_time") == [(100,)]


def test_work_that_has_piled_up_is_taken_out_of_a_checkpoint_and_no_more(tmp_path):
    scene = queueing(tmp_path, [("checkpoints", 980)], kernel_ms=50, steps_a_round=10)
    spent = seconds_by_phase(scene.finish())
    assert (spent["training"], spent["checkpoints"]) == pytest.approx((5, 5), abs=0.1)


@pytest.mark.parametrize(("parts", "waited"), [([("step", 58), ("input", 40)], 4), ([("input", 40), ("step", 58)], 0)])
def test_a_wait_for_input_counts_whole_while_the_gpu_is_idle_and_not_while_it_works(tmp_path, parts, waited):
    scene = queueing(tmp_path, parts, kernel_ms=59 if waited else 99, kind="fit")
    assert seconds_by_phase(scene.finish()).get("input", 0) == pytest.approx(waited, abs=0.1)
    assert bool(scene.judge("input-bound").findings) == bool(waited)


@pytest.mark.parametrize(("own_cores", "phase"), [(0, "prediction"), (1, "preparation")])
def test_a_call_in_another_thread_has_the_time_only_if_the_main_one_sleeps(scene, own_cores, phase):
    scene.steps(kind="predict", busy=0.9, start=0)
    scene.spend("python", 0, 40)
    scene.activity(1, "python", line=50, start=0, span="python")
    for end in scene.ticks():
        for tid, cores in ((PID, own_cores), (PID + 1, 1)):
            scene.add("thread_samples", **span(end - 0.25, end), tid=tid, cpu_ns=cores * 250_000_000)
    ((top, seconds),) = rows(
        scene.finish(), "SELECT phase, sum(seconds) FROM phases GROUP BY 1 ORDER BY 2 DESC LIMIT 1"
    )
    assert (top.replace("python", "preparation"), seconds) == (phase, pytest.approx(38, abs=2.1))


def test_a_wait_for_a_generator_is_on_the_generators_line(scene):
    trace = Trace()
    for start in (0, 100):
        trace.step(start, 99)
        trace.wait(start, 80)
    scene.steps()
    scene.window(trace)
    scene.activity(0.3, "input", line=8, is_stepping=False, producer="rows")
    query = "SELECT line, waited_at.line AS stood, round(sum(seconds)) FROM phases WHERE phase = 'input' GROUP BY ALL"
    assert rows(scene.finish(), query) == [(8, 30, 31)]


def test_a_wait_for_a_slow_map_is_on_the_maps_line(scene):
    trace = Trace()
    for start in (0, 100):
        trace.step(start, 99)
        trace.wait(start, 80, ("Root", 79), ("Map", 78))
    scene.steps()
    scene.window(trace)
    for position, stage in enumerate(("Range", "Map")):
        scene.add("dataset_stages", pipeline_id=1, position=position, stage=stage, file=SCRIPT, line=5 + position)
    query = "SELECT line, round(sum(seconds)) FROM phases WHERE phase = 'input' GROUP BY ALL"
    assert rows(scene.finish(), query) == [(6, 31)]


def account(scene):
    run = scene.finish()
    return account_of(run.name, analyze([run], load_rules(), with_overviews=True))


@pytest.mark.parametrize("kind", ["fit", "python"])
def test_the_wait_for_the_tuner_is_named_under_keras_and_in_a_loop_of_ones_own(scene, kind):
    scene.steps(busy=1, start=0, end=37, kind=kind.replace("python", "function"))
    scene.spend("step", 0, 37, line=30, loop_id=0)
    scene.spend(kind, 37, 40, line=29)
    scene.activity(1, "python", line=29, start=37, span=kind)
    scene.add("dataset_stages", pipeline_id=1, position=0, stage="Prefetch", reader_line=29)
    scene.threads(lambda time: 2 * (time <= 37))
    (idle,) = [one for one in account(scene).phases if one.name == "idle"]
    assert (idle.time, idle.place, idle.detail) == ("3.0 s", "train.py:29", "waiting for tf.data's tuner")
    assert rows(scene.finish(), "SELECT min(busy_cores) FROM cores WHERE is_steady") == [(2,)]


def test_two_calls_of_fit_have_a_row_each_with_their_own_steps(scene):
    for loop_id, (start, end) in enumerate(((0, 24), (24, 38), (38, 40))):
        scene.steps(busy=1, start=start, end=end, loop_id=loop_id, line=30 + loop_id)
        scene.spend("step", start, end, line=30 + loop_id, loop_id=loop_id)
    told = account(scene)
    assert [(one.time, one.place, one.detail) for one in told.phases] == [
        ("24.0 s", "train.py:30", "240 steps"),
        ("14.0 s", "train.py:31", "140 steps"),
        ("2.0 s", "train.py:32", "20 steps"),
    ]
    assert "24.0 s of training at train.py:30 and 14.0 s of training at train.py:31" in told.all_clear


def test_a_row_that_sums_several_lines_says_so(scene):
    for line, (start, end) in enumerate(((0, 3), (3, 5), (5, 6)), 1):
        scene.spend("import", start, end, line=line)
    assert ("6.0 s", "import", "train.py:1 and 2 more") in [
        (one.time, one.name, one.place) for one in account(scene).phases
    ]


def test_pythons_exit_is_no_start(scene):
    scene.spend("python", 1, 38)
    scene.spend("exit", 38, 38)
    assert rows(scene.finish(), "SELECT phase, seconds FROM phases WHERE basis = 'timed'") == [
        ("startup", 1),
        ("exit", 2),
    ]


@pytest.mark.parametrize(("op_name", "role"), [("dense/MatMul", "prediction"), ("gradient_tape/MatMul", "training")])
def test_a_loop_trains_by_what_it_does_and_not_by_its_name(scene, op_name, role):
    scene.steps(kind="function", function="pretrained_features")
    scene.add("graph_ops", graph_id=0, name=op_name, op_type="MatMul")
    assert rows(scene.finish(), "SELECT role FROM loop_time") == [(role,)]


def test_a_program_that_fails_before_its_steps_is_not_cleared(tmp_path):
    scene = Scene(tmp_path, exit_status=1)
    scene.spend("import", 0, 40, line=1)
    assert account(scene).all_clear.startswith("The program failed before")


def test_keras_on_another_backend_is_not_cleared(scene):
    scene.setting("python", "keras_backend", "jax")
    scene.spend("import", 0, 40, line=1)
    assert account(scene).all_clear.startswith("Keras ran on jax")


@pytest.mark.parametrize("is_in_a_stage", [False, True])
def test_a_dataset_that_the_step_reduces_is_its_own_work(scene, is_in_a_stage):
    trace = Trace()
    for start in (0, 100):
        trace.step(start, 99)
        trace.event("tf_data_reduce_dataset/1", "ReduceDatasetOp::DoCompute", start + 10, 80)
        trace.input_op("TopKV2", start + 11, 70)
        for time in (2, 85):
            trace.input_op("DecodeJpeg", start + time, 2)
        if is_in_a_stage:
            trace.wait(start + 5, 90, ("Map", 90))
    scene.steps(kind="function")
    scene.window(trace)
    assert rows(scene.finish(), "SELECT op_type FROM op_time") == [("TopKV2",)] * (not is_in_a_stage)


def test_a_workers_wait_for_its_next_task_is_no_line_of_the_users(scene):
    scene.threads(1)
    scene.stacks(12, 100)
    scene.activity(1, "python", line=None, file=None, function=None, start=0)
    run = scene.finish()
    assert rows(run, "SELECT DISTINCT line FROM phases WHERE activity = 'python'") == [(None,)]

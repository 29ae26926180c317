import pytest
from support.traces import Trace

RULE = "eager-overhead"


def eager_loop(scene, ops, op_ms, eager_share=0.95):
    trace = Trace()
    for op in range(2 * ops):
        trace.eager_op("Mul", op * 100 / ops, op_ms)
    trace.event("python", "end", 199)
    scene.steps(kind="eager")
    scene.window(trace)
    scene.activity(eager_share, "eager")
    scene.activity(1 - eager_share, "python", line=21)
    return scene


def test_many_tiny_ops_are_found(scene):
    (finding,) = eager_loop(scene, 1000, 0.01).judge(RULE).findings
    assert (finding.title, finding.location.line) == ("train_step runs its ops one by one from Python", 30)
    assert (finding.evidence["ops_per_step"], finding.step_share) == (1000, 0.95)


@pytest.mark.parametrize("setting", ["run_eagerly", "run_functions_eagerly"])
def test_a_switch_is_blamed_on_its_line(scene, setting):
    scene.setting("eager", setting, True, line=3)
    (finding,) = eager_loop(scene, 1000, 0.01).judge(RULE).findings
    assert (finding.evidence["setting"], finding.location.line) == (setting, 3)


@pytest.mark.parametrize(
    ("ops", "op_ms", "eager_share"),
    [
        pytest.param(20, 4.5, 0.95, id="large ops"),
        pytest.param(200, 0.01, 0.1, id="mostly NumPy"),
        pytest.param(3, 0.01, 0.95, id="waiting in .numpy()"),
    ],
)
def test_time_that_a_graph_would_not_save_passes(scene, ops, op_ms, eager_share):
    assert eager_loop(scene, ops, op_ms, eager_share).judge(RULE).passed


def test_eager_time_with_no_window_is_skipped(scene):
    scene.steps(kind="eager")
    scene.activity(1, "eager")
    assert "no op window" in scene.judge(RULE).skipped[0].reason


def test_brief_python_that_the_agent_credits_to_the_next_op_is_not_overhead(scene):
    eager_loop(scene, 1000, 0.01).threads(1)
    scene.stacks(21, 80)
    scene.stacks(20, 20, ("mul", "/site-packages/tensorflow/gen_math_ops.py"))
    assert scene.judge(RULE).passed


def test_predict_in_a_loop_is_a_note(scene):
    scene.steps(kind="predict", busy=0.05)
    scene.activity(0.9, "setup")
    scene.activity(0.1, "graph")
    assert [(f.id, f.severity) for f in scene.judge(RULE).findings] == [("eager-overhead:predict", "note")]

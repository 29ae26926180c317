import pytest
from support.scenes import SCRIPT, at, span

RULE = "retracing"
CALL_LINE, MADE_LINE = 30, 12


def loop(scene, traces, arguments=lambda _: [], owner=lambda _: 0, kind="function", calls=60):
    """Calls of 10 ms, but of 400 ms where `traces` says so."""
    scene.add("loops", loop_id=0, kind=kind, function="step", file=SCRIPT, line=CALL_LINE)
    start = 1
    for call in range(calls):
        end = start + (0.4 if traces(call) else 0.01)
        scene.add("calls", loop_id=0, **span(start, end), built_graph=traces(call))
        if traces(call):
            described = [dict(zip(("name", "kind", "value"), entry, strict=True)) for entry in arguments(call)]
            facts = {"owner_id": owner(call), "arguments": described, "file": SCRIPT, "line": MADE_LINE}
            scene.add("tracings", loop_id=0, start_ns=at(start), **facts)
        start = end
    return scene


def always(_):
    return True


@pytest.mark.parametrize(
    ("changing", "title", "line"),
    [
        (
            lambda call: ("rate", "value", str(call)),
            "step is retraced whenever the Python value rate changes",
            CALL_LINE,
        ),
        (lambda call: ("x", "tensor", f"float32({call},)"), "step is retraced for each new shape of x", MADE_LINE),
        (
            lambda _: ("config", "object", "object"),
            "step is retraced for each new Python object passed to it",
            CALL_LINE,
        ),
    ],
)
def test_the_argument_that_changes_is_named(scene, changing, title, line):
    loop(
        scene,
        always,
        lambda call: [
            ("training", "value", str(call % 2)) if "shape" in title else ("y", "tensor", ""),
            changing(call),
        ],
    )
    (finding,) = scene.judge(RULE).findings
    assert (finding.title, finding.location.line, finding.evidence["traces"]) == (title, line, 60)


def test_a_function_made_anew_is_blamed_where_it_is_made(scene):
    (finding,) = loop(scene, always, owner=lambda call: call).judge(RULE).findings
    assert ("made anew" in finding.title, finding.location.line) == (True, MADE_LINE)


def test_a_trace_each_epoch_is_sized(scene):
    loop(scene, lambda call: call % 40 == 0, lambda call: [("epoch", "value", str(call))], calls=400)
    assert scene.judge(RULE).findings[0].step_share == pytest.approx(0.49, abs=0.02)


def test_a_growing_session_graph_is_blamed_where_the_ops_are_made(scene):
    (finding,) = loop(scene, always, kind="session").judge(RULE).findings
    assert (finding.title, finding.location.line) == ("The graph grows between calls of Session.run", MADE_LINE)


@pytest.mark.parametrize(("builds_layers", "severity"), [(True, "note"), (False, "warning")])
def test_a_model_per_trial_is_a_note_and_recompiling_one_is_not(scene, builds_layers, severity):
    loop(scene, lambda call: call % 4 == 0, owner=lambda call: call, kind="fit")
    scene.add("components", time_ns=at(6 if builds_layers else 0), kind="layer", name="dense", file=SCRIPT, line=5)
    assert [finding.severity for finding in scene.judge(RULE).findings] == [severity]


@pytest.mark.parametrize("traced_calls", [range(12), (0, 1, 2, 3, 55)])
def test_buckets_that_are_soon_all_traced_pass(scene, traced_calls):
    assert loop(scene, lambda call: call in traced_calls).judge(RULE).passed

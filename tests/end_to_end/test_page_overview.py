"""The page's first screen, in a real browser: what is blamed, when it costs, and what to try."""

import re

import pytest
from playwright.sync_api import expect
from support.cli import tfprobe
from support.scenes import MB, PID, SCRIPT, Scene, at, span
from support.showcase import leaking_scene
from support.traces import Trace

from tfprobe.store.manifest import Manifest

STATEMENTS = {
    8: "    return np.array([(column < value).mean() for column, value in zip(reference.T, row)], 'float32')",
    30: "model.fit(dataset, epochs=12, verbose=2)",
}


def marks(front, rule):
    """The stretches over which that rule's finding is marked."""
    (number,) = re.findall(r"\d+", front.main.locator(".finding", has_text=f"{rule}:").first.get_attribute("id"))
    (mark,) = [one for one in front.traces("The whole run") if one.get("name") == f"finding {number}"]
    return [
        pytest.approx((start, start + length), abs=0.7) for start, length in zip(mark["base"], mark["x"], strict=True)
    ]


def click_phase(front, phase):
    front.main.get_by_role("group", name="Phases").get_by_role("button", name=phase).click()
    front.drawn()


def source(front):
    return {int(row["Line"]): row for row in front.rows("train.py")}


def waiting_scene(folder):
    """Each step of 100 ms waits 70 for input, and no window sees the stages before the shuffle."""
    lines = {f"{SCRIPT}:{line}": text for line, text in STATEMENTS.items()}
    scene, trace = Scene(folder, manifest=Manifest(source="trace", source_lines=lines)), Trace()
    for start in (0, 100):
        trace.step(start, 99)
        trace.wait(start, 70, ("Root", 3), ("BatchV2", 2), ("Shuffle", 1))
        trace.op("dense/MatMul", "MatMul", start + 70, 29)
    scene.steps()
    scene.window(trace)
    for position, (stage, line) in enumerate([("TensorSlice", 21), ("Map", 22), ("Shuffle", 23), ("Batch", 24)]):
        place = {"file": SCRIPT, "line": line, "position": position, "made_by": stage.lower()}
        scene.add("dataset_stages", pipeline_id=1, reader_line=30, stage=stage, **place)
    scene.activity(1, "graph", line=30)
    return scene


def test_a_slow_map_has_its_seconds_in_sight_on_a_wide_page_and_a_narrow_one(report, tmp_path):
    scene = waiting_scene(tmp_path)
    scene.threads(2)
    frames = [
        {"function": "__call__", "file": "/site-packages/tensorflow/script_ops.py", "line": 1},
        {"function": "rank", "file": SCRIPT, "line": 8},
    ]
    scene.add(
        "python_stacks",
        **span(0, 40),
        tid=PID + 1,
        frames=frames,
        file=SCRIPT,
        line=8,
        samples=800,
        interval_ms=50,
    )
    front = report(scene.finish().path)
    (cost,) = re.findall(r"rank\(\) \(costs ([\d.]+ s)", front.main.locator(".headlines").text_content())
    front.root.set_viewport_size({"width": 1280, "height": 600})
    click_phase(front, "input")
    expect(front.main.get_by_role("heading", name="input:")).to_be_in_viewport()
    expect(front.main.get_by_role("table", name="Blamed for the phase")).to_be_in_viewport()
    assert source(front)[8]["Blamed for"] == cost
    assert ("train.py:8", cost) in [(row["Line"], row["Costs"]) for row in front.rows("Blamed for the phase")]

    front.root.set_viewport_size({"width": 390, "height": 800})
    assert front.cut_off("td") == []
    assert front.main.locator("td.statement").first.bounding_box()["width"] > 250
    front.open("Steps")
    first = front.rows("Input stages")[0]
    assert (first["Stage"], first["Line"], first["Waited for"]) == ("Map", "train.py:22", cost)
    assert front.cut_off("td") == []
    front.open("Ops")
    assert front.cut_off("td") == []


@pytest.mark.extra
def test_a_generator_of_many_lines_has_its_whole_cost_on_the_blamed_one(report, tmp_path):
    scene = waiting_scene(tmp_path)
    for line, share in ((8, 0.24), (9, 0.19), (10, 0.19), (11, 0.19), (12, 0.19)):
        scene.activity(share, "input", line=line, is_stepping=False, function="rows", producer="rows")
    front = report(scene.finish().path)
    click_phase(front, "input")
    own, blamed = (float(source(front)[8][title].removesuffix(" s")) for title in ("Time", "Blamed for"))
    assert (own < 10, blamed) == (True, pytest.approx(0.7 * 39, abs=1))


@pytest.mark.extra
def test_each_finding_is_marked_when_it_costs_and_retracing_has_its_seconds(report, scene):
    """It traces until 12 s, trains until 24 s, saves until 34 s, and peaks at 37 s."""
    scene.add("loops", loop_id=1, kind="function", function="step", file=SCRIPT, line=20)
    for call in range(20):
        start, shape = 2 + call / 2, {"name": "x", "kind": "tensor", "value": f"float32({call},)"}
        scene.add("calls", loop_id=1, **span(start, start + 0.5), built_graph=True)
        scene.add("tracings", loop_id=1, start_ns=at(start), owner_id=0, arguments=[shape], file=SCRIPT, line=12)
        scene.spend("tracing", start, start + 0.45, 20)
        scene.spend("first_call", start + 0.45, start + 0.5, 20, 1)
    scene.steps(length=0.5, busy=1, start=12, end=24)
    scene.spend("step", 12, 24, line=30, loop_id=0)
    for line in (31, 32, 33):
        scene.spend("checkpoints", 24 + (line - 31) * 10 / 3, 24 + (line - 30) * 10 / 3, line=line, entries=70)
    scene.add("source_loops", None, file=SCRIPT, line=29, last_line=33)
    scene.add("spans", tid=PID, kind="python", **span(34, 40), busy_ns=6 * 10**9, cpu_ns=6 * 10**9)
    scene.activity(1, "python", line=40, start=34, span="python")
    scene.threads(1, available_mb=1500)
    scene.memory(lambda time: 600 + 2400 * (37 <= time < 38))
    scene.add("censuses", time_ns=at(37), path="images", kind="arrays", device="CPU", objects=1, size_bytes=2400 * MB)
    front = report(scene.finish().path)
    assert marks(front, "retracing") == [(2, 12)]
    assert marks(front, "periodic-work") == [(24, 34)]
    assert marks(front, "peak-memory") == [(37, 37)]
    click_phase(front, "tracing")
    assert float(source(front)[12]["Blamed for"].removesuffix(" s")) == pytest.approx(9, abs=1)
    assert [line for line, row in source(front).items() if row["Blamed for"]] == [12]


@pytest.mark.extra
def test_a_leak_is_marked_for_as_long_as_it_grows(report, tmp_path):
    front = report(leaking_scene(tmp_path).finish().path)
    ((start, end),) = (mark.expected for mark in marks(front, "memory-leak"))
    assert (start < 3, end > 39) == (True, True)


@pytest.mark.extra
def test_a_finding_is_marked_on_the_process_that_has_its_cost(report, scene):
    scene.steps(length=0.5, busy=1, start=1, end=39)
    scene.process(PID + 1)
    scene.steps(length=0.5, busy=1, start=1, end=10, pid=PID + 1)
    own = {"tid": PID + 1, "file": SCRIPT}
    scene.add("spans", PID + 1, **own, **span(1, 10), busy_ns=9 * 10**9, kind="step", line=30, loop_id=0, entries=18)
    scene.add("spans", PID + 1, **own, **span(10, 30), busy_ns=20 * 10**9, kind="checkpoints", line=31, entries=200)
    assert marks(report(scene.finish().path), "periodic-work") == [(10, 30)]


@pytest.mark.extra
def test_the_plan_the_limit_and_the_things_to_try_are_as_in_the_terminal(report, scene):
    scene.steps()
    scene.add("plans", time_ns=at(0.5), file=SCRIPT, line=30, epochs=10, steps=390)
    scene.add("whole_graphs", graph_id=0)
    scene.add("matmul_speeds", gflops=80.0)
    scene.setting("device", "half_precision", "amx_bf16")
    made = {"graph_id": 0, "body": 0, "op_id": 0, "layer": "dense", "layer_id": 0, "file": SCRIPT, "line": 20}
    scene.add(
        "graph_ops",
        name="dense/MatMul",
        op_type="MatMul",
        dims=[[900, 1000], [1000, 1000], [900, 1000]],
        inputs=[],
        ports=[],
        **made,
    )
    trace = Trace()
    for start in (0, 100):
        trace.step(start, 99)
        trace.op("dense/MatMul", "MatMul", start, 90)
    scene.window(trace)
    run = scene.finish().path
    front, terminal = report(run), " ".join(tfprobe("analyze", run).stdout.split())
    for place, words in [
        (".verdict [data-label=planned]", "This was 10.0% of the planned steps"),
        (".verdict [data-label=speed]", "dense 20. A plain matmul reaches 80 here"),
        ("#ideas dd", "mixed_bfloat16"),
    ]:
        expect(front.main.locator(place)).to_contain_text(words)
        assert front.main.locator(place).text_content() in terminal
    front.root.set_viewport_size({"width": 1280, "height": 500})
    front.main.get_by_role("button", name="1 thing to try").click()
    expect(front.main.locator("#ideas")).to_be_in_viewport()
    front.open("Ops")
    expect(front.chart("Speed of the layers").locator(".number")).to_have_text(["80 GFLOP/s", "20 GFLOP/s, 25%"])


@pytest.mark.extra
def test_a_finding_that_follows_from_another_adds_no_seconds_and_a_phone_shows_the_whole_source(report, tmp_path):
    scene = Scene(tmp_path)
    scene.steps(start=30)
    scene.threads(lambda time: 1 if time <= 30 else 7.5)
    scene.stacks(12, 100, end=30)
    scene.activity(1, "python", line=12, end=30)
    front = report(scene.finish().path)
    expect(front.main.locator(".finding", has_text="This follows from slow-python")).to_have_count(1)
    click_phase(front, "preparation")
    assert len(front.rows("Blamed for the phase")) == 1
    front.root.set_viewport_size({"width": 390, "height": 800})
    assert front.main.locator(".source").evaluate("box => getComputedStyle(box).maxHeight") == "none"

"""Needless work in real steps. They are brief, so the rules' floors are off, and each loop gets a window."""

import re

import pytest
from support.cli import PROGRAMS, line_of, script, tfprobe, trace

from tfprobe.analysis.config import Config
from tfprobe.analysis.library import load_rules
from tfprobe.analysis.rules import analyze
from tfprobe.ingest.opening import open_run

PROGRAM = PROGRAMS / "faults" / "needless.py"
KINDS = ("unneeded", "constant", "repeated", "invariant", "frozen", "zeros", "one_hot", "float64", "filter", "padding")
KINDS += ("pairwise", "masked", "high_rank")
NO_FLOORS = {"min_seconds": 0, "min_share": 0}


def findings_of(run, *rules):
    chosen = {name: load_rules()[name] for name in rules}
    return analyze([open_run(run)], chosen, config=Config(thresholds=dict.fromkeys(rules, NO_FLOORS))).findings


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    traced = trace(tmp_path_factory.mktemp("needless"), "--steps", "3:9", PROGRAM)
    assert traced.done.returncode == 0, traced.done.stderr
    assert traced.sql("FROM notices WHERE reason LIKE '%Error%'") == []
    return traced


@pytest.fixture(scope="module")
def findings(traced):
    return [one for one in findings_of(traced.run, "needless-work", "costly-op") if one.kind in KINDS]


def test_each_kind_is_found_on_its_line_and_nowhere_else(findings):
    expected = {(kind, line_of(PROGRAM, f"  # {kind}")) for kind in KINDS}
    assert {(one.kind, one.location.line) for one in findings} == expected


def test_what_only_looks_needless_was_judged_and_has_none(traced):
    lines = [number for number, text in enumerate(PROGRAM.read_text().splitlines(), 1) if text.endswith("# healthy")]
    judged = traced.sql(
        f"""SELECT l.line, count(w.kind) AS rows FROM loop_time l JOIN call_sites USING (track, loop_id)
        SEMI JOIN whole_graphs USING (graph_id) SEMI JOIN op_time USING (loop_id)
        LEFT JOIN needless_work w USING (loop_id)
        WHERE l.line IN {lines} GROUP BY ALL ORDER BY ALL"""
    )
    assert judged == [{"line": line, "rows": 0} for line in lines]


def test_the_figures_are_those_of_the_inputs(findings):
    evidence = {one.kind: one.evidence for one in findings}
    assert evidence["zeros"]["zero_share"] == pytest.approx(1 - 1 / 384, abs=1e-4)
    assert evidence["padding"]["padding_share"] == pytest.approx(1 - 5.5 / 64, abs=0.02)
    assert (evidence["repeated"]["same_share"], evidence["frozen"]["passes"]) == (1, 2)
    assert (evidence["filter"]["filter_shape"], evidence["filter"]["taps"]) == ("15 x 15", 225)
    assert (evidence["pairwise"]["width"], evidence["masked"]["zero_share"]) == (384, 0.875)


def test_each_findings_query_shows_its_line_in_ten_rows(traced, findings):
    for finding in (one for one in findings if one.rule == "needless-work"):
        assert finding.location.line in [row["line"] for row in traced.sql(finding.evidence["query"])[:10]], finding.id


def test_layers_that_keras_unrolls_are_named_together(traced):
    rows = traced.sql(
        "SELECT repeated_at.line AS line, unrolling_lines FROM graph_builds WHERE unrolling_layer = 'TimeDistributed'"
    )
    lines = [line_of(PROGRAM, f"# {which} wrapper") for which in ("first", "second")]
    assert rows == [{"line": lines[0], "unrolling_lines": lines}]


def test_a_layer_has_its_caller_its_block_and_its_speed(traced):
    rows = traced.sql(
        f"""SELECT t.line, called_at.line AS caller, block, block_at.line AS block_line,
               gflops * t.seconds * 1e9 / steps AS flops
        FROM layer_time t JOIN loop_time USING (loop_id) WHERE t.line = {line_of(PROGRAM, "# made")}"""
    )
    calls = {line_of(PROGRAM, f"# {which} block") for which in ("first", "second")}
    assert {(row["caller"], row["block"], row["block_line"]) for row in rows} == {(one, "block", one) for one in calls}
    assert [row["flops"] for row in rows] == pytest.approx([2 * 512 * 384 * 384] * 8)
    assert traced.sql("FROM matmul_speeds WHERE gflops BETWEEN 0.1 AND 100000")


CUT_SHORT = """
import time, keras, numpy as np, tensorflow as tf
def slow(x, y):
    return x + 0 * tf.reduce_sum(tf.sort(tf.fill([60_000], x[0]))), y
class Stop(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs):
        if epoch == 2: raise SystemExit
kept = np.empty((0, 100_000))
end = time.monotonic() + 1
while time.monotonic() < end:
    kept = np.append(kept, np.ones((1, 100_000)), axis=0)
del kept
pairs = tf.data.Dataset.from_tensor_slices((np.ones((200, 2), "float32"), np.ones(200, "float32"))).map(slow)
model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(pairs.skip(180).batch(2), epochs=300, callbacks=[Stop()], verbose=0)
"""


@pytest.fixture(scope="module")
def cut_short(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cut-short")
    return trace(folder, script(folder, CUT_SHORT))


def test_a_fit_that_is_cut_short_is_judged_as_the_whole_job(cut_short):
    assert cut_short.sql("SELECT job_scale FROM loop_time") == [{"job_scale": 100}]
    first = cut_short.verdicts()["findings"][0]
    assert (first["kind"], first["evidence"]["dropper"], first["evidence"]["dropped_share"]) == ("dropped", "skip", 0.9)
    assert (first["severity"], first["location"]["line"]) == ("warning", CUT_SHORT.count("\n"))
    assert first["projected_seconds"] == pytest.approx(100 * first["cost_seconds"], rel=0.01)
    assert re.search(r"planned +This was 1.0% of the planned steps", cut_short.done.stderr)


def test_an_array_that_grows_in_a_loop_is_told_to_be_joined_once(cut_short):
    config = Config(thresholds={"slow-python": NO_FLOORS})
    found = analyze([open_run(cut_short.run)], {"slow-python": load_rules()["slow-python"]}, config=config).findings
    (growing,) = [one for one in found if one.kind == "growing"]
    assert growing.fix.startswith("Append the parts to a list")
    assert growing.projected_seconds == growing.cost_seconds


def test_rules_are_counted_unless_asked_for(cut_short):
    verdicts, listed = cut_short.verdicts(), tfprobe("analyze", cut_short.run, "--verbose").stdout
    assert f"{len(verdicts['passed'])} passed, {len(verdicts['skipped'])} skipped" in cut_short.done.stderr
    assert ("tensor-cores" in cut_short.done.stderr, "tensor-cores" in listed) == (False, True)

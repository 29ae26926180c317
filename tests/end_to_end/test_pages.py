"""The TensorBoard tab and the HTML report, in a real browser."""

import contextlib
import functools
import json
import re
import shutil
import signal
import sys
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect
from support.browser import VIEWS, Front, Visit, serving, tab_of, visiting
from support.cli import PROGRAMS, TFPROBE, line_of, refusal, started, tfprobe, trace
from support.jobs import training_run, worker_trace
from support.scenes import Scene, span
from support.showcase import FORMULA, MARKUP, gpu_trace, hostile_run, leaking_scene

from tfprobe.board.child import in_child
from tfprobe.errors import TfprobeError

TENSORBOARD = Path(sys.executable).with_name("tensorboard")
PREFIX = "/behind/a/proxy"
PROGRAM = PROGRAMS / "showcase.py"
HOSTILE_NAME = FORMULA + MARKUP


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    logs, scratch = tmp_path_factory.mktemp("logs"), tmp_path_factory.mktemp("scratch")
    trace(scratch, "--target", "gpu", PROGRAM).run.rename(logs / "traced")
    leaking_scene(scratch).finish().path.rename(logs / "leaking")
    hostile_run(scratch).path.rename(logs / HOSTILE_NAME)
    gpu_trace().save(logs / "old" / "plugins" / "profile" / "monday" / "host.xplane.pb")
    for workers, step_ms in ((1, 100), (2, 125)):
        training_run(scratch, workers, step_ms, 32 * workers, [2, 1]).rename(logs / f"workers-{workers}")
    for rank in range(2):
        worker_trace(lambda step, rank=rank: 25 + 50 * rank).save(logs / "job" / "tuesday" / f"node{rank}.xplane.pb")
    shutil.copytree(logs / "leaking", logs / "damaged")
    next((logs / "damaged" / "tables").rglob("*.arrow")).write_bytes(b"cut short")
    return logs


@pytest.fixture(scope="module")
def board(logs, tmp_path_factory):
    flags = ("--logdir", logs, "--host", "127.0.0.1", "--port", 0, "--path_prefix", PREFIX, "--load_fast=false")
    with serving(tmp_path_factory.mktemp("board"), TENSORBOARD, *flags) as (address, _):
        yield address


@pytest.fixture
def tab(browser, board):
    with visiting(browser, f"{board}#tfprobe") as visit:
        yield tab_of(visit)


@pytest.fixture(scope="module")
def report_of(logs, tmp_path_factory):
    @functools.cache
    def address(name):
        file = tmp_path_factory.mktemp("report") / "report.html"
        assert tfprobe("report", logs / name, "-o", file).returncode == 0
        return file.as_uri()

    return address


@pytest.fixture(params=["tab", "report"])
def front_of(request, browser, report_of):
    """Opens a run in the tab, or as a report."""
    with contextlib.ExitStack() as stack:

        def open_run(name):
            if request.param == "tab":
                front = request.getfixturevalue("tab")
                front.choose_run(name)
                return front
            front = Front(stack.enter_context(visiting(browser, report_of(name), offline=True)).page)
            front.drawn()
            return front

        yield open_run


def post(board, route, **request):
    asked = urllib.request.Request(
        f"{board}data/plugin/tfprobe/{route}", json.dumps(request).encode(), {"Content-Type": "application/json"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked) as response:
        return json.load(response)


def ask(board, sql):
    (run,) = [run["id"] for run in post(board, "runs")["result"]["runs"] if run["name"] == "leaking"]
    return post(board, "query", run=run, sql=sql)


@pytest.mark.parametrize("front_of", [pytest.param("tab", marks=pytest.mark.extra), "report"], indirect=True)
def test_every_view_shows_a_traced_run(front_of, logs):
    front = front_of("traced")
    findings = json.loads(tfprobe("analyze", logs / "traced", "--format", "json").stdout)["findings"]
    expect(front.main.locator(".finding h2")).to_contain_text([finding["title"] for finding in findings])
    embedding = front.main.locator(".finding", has_text="dense-embedding-update:words")
    expect(embedding.locator(".blamed")).to_contain_text("Embedding(300_000")
    expect(embedding.get_by_role("figure", name="Ops")).to_contain_text("adam/")
    expect(front.main.locator(".finding", has_text="non-cudnn-rnn").locator(".excerpt")).to_contain_text('"relu"')

    front.main.get_by_role("group", name="Phases").get_by_role("button", name="training").click()
    assert front.rows("Lines of the phase")[0]["Line"] == f"showcase.py:{line_of(PROGRAM, 'model.fit')}"
    assert any("model.fit" in row["Statement"] and row["Time"] for row in front.rows("showcase.py"))

    front.open("Steps")
    assert front.rows("Loops")[0]["Steps"] == "100"
    expect(front.chart("Where a step goes")).to_contain_text("CPU ops")
    expect(front.open("Memory")).to_contain_text("live heap")
    expect(front.chart("The peak")).to_contain_text("optimizer state")
    expect(front.open("Threads")).to_contain_text("tf_Compute")
    front.open("GPU")
    assert {row["Device"] for row in front.rows("Placements")} == {"CPU"}
    (layer,) = front.rows("RNN layers")
    assert (layer["Path"], layer["Ruled out by"]) == ("generic loop", "activation=relu")
    expect(front.open("Python")).to_contain_text(f"showcase.py:{line_of(PROGRAM, 'model.fit')}")
    assert front.rows("Line totals")
    expect(front.open("Timeline")).to_contain_text("tf_Compute")
    expect(front.chart("Timeline")).to_contain_text(re.compile(r"step \d+"))


@pytest.mark.extra
def test_the_op_table_sorts_and_filters(tab):
    tab.choose_run("traced")
    tab.open("Ops").get_by_role("button", name="Runs").click()
    runs = [int(row["Runs"].replace(",", "")) for row in tab.rows("Ops")]
    assert runs == sorted(runs, reverse=True) != sorted(runs)
    tab.main.get_by_role("searchbox").fill(" matmul")
    assert 0 < len(tab.rows("Ops")) < len(runs)
    assert all("matmul" in str(row).lower() for row in tab.rows("Ops"))
    backward = {(row["Layer"], row["Line"]) for row in tab.rows("Ops") if row["Pass"] == "backward"}
    assert ("encoder", f"showcase.py:{line_of(PROGRAM, 'layers.LSTM')}") in backward


@pytest.mark.extra
def test_a_leak_is_proved_by_its_trend_and_missing_views_say_why(tab):
    tab.choose_run("leaking")
    expect(tab.chart("Memory on CPU")).to_contain_text(re.compile(r"resident: \+\d{3} MB in \d\d s"))
    (trend,) = [series for series in tab.traces("Memory on CPU") if series["line"].get("dash") == "dash"]
    assert trend["y"] == pytest.approx([500 + 10 * seconds for seconds in trend["x"]], abs=5)
    tab.open("Threads")
    running, _, usable, heat = tab.traces("Threads")
    assert (running["y"][-1], usable["y"][-1], sum(row[-1] for row in heat["z"])) == (3, 8, 3)
    expect(tab.open("Timeline")).to_contain_text("--steps 10:20")


def test_names_stay_text(front_of):
    front = front_of(HOSTILE_NAME)
    expect(front.root.locator("header")).to_contain_text(HOSTILE_NAME)
    for view in VIEWS:
        expect(front.open(view)).to_contain_text(re.compile("<img|<script"))
        assert front.root.locator("body img, body b, main a, tspan[style*=bold]").count() == 0
    front.open("Memory")
    assert front.rows("Holders")[0]["Type"] == FORMULA


@pytest.mark.extra
def test_a_plain_profile_gets_verdicts_and_a_timeline_and_is_left_alone(tab, logs):
    expect(tab.choose_run("old/monday")).to_contain_text("ResourceGather runs on the CPU in a GPU run")
    tab.open("GPU")
    assert [(row["From"], row["Copies"], row["Size"]) for row in tab.rows("Copies")] == [("embed/lookup", "3", "24 MB")]
    expect(tab.chart("Gaps")).to_contain_text("in gaps")
    expect(tab.open("Threads")).to_contain_text("tfprobe trace train.py")
    tab.open("Timeline")
    kernels = next(series for series in tab.traces("Timeline") if series["name"] == "kernels")
    assert (kernels["base"], kernels["x"]) == ([1, 101, 201], [10, 10, 10])
    tab.main.get_by_role("button", name="Zoom in").click()
    expect(tab.main).to_contain_text("Showing 74.8 ms")
    assert [path.name for path in (logs / "old").rglob("*") if path.is_file()] == ["host.xplane.pb"]


@pytest.mark.extra
def test_two_runs_are_compared_in_the_tab_and_the_report(browser, tab, logs, tmp_path):
    tab.choose_run("workers-2")
    tab.open("Compare").get_by_label("Base run").select_option(label="workers-1")
    tfprobe("report", logs / "workers-2", "--base", logs / "workers-1", "-o", tmp_path / "diff.html")
    with visiting(browser, (tmp_path / "diff.html").as_uri(), offline=True) as visit:
        for front in (tab, Front(visit.page)):
            expect(front.main).to_contain_text("1.60x faster")
            front.drawn()
            assert [round(series["y"][0]) for series in front.traces("Step time of both runs")] == [100, 125]


@pytest.mark.extra
def test_scaling_is_charted_in_the_tab_and_the_report(browser, tab, logs, tmp_path):
    expect(tab.choose_run("job/tuesday").get_by_role("figure", name="Workers")).to_contain_text("waiting for others")
    expect(tab.open("Scaling").get_by_role("figure", name="Workers")).to_contain_text(
        re.compile("rank 1[^,]*, the straggler")
    )
    for view in ("Ops", "Timeline"):
        expect(tab.open(view).get_by_label("Process")).to_contain_text("rank 1")
    tab.choose_run("workers-2")
    tab.open("Scaling").get_by_label("workers-1").check()
    tab.main.get_by_label("Goal").fill("loss=1")
    tab.main.get_by_role("button", name="Compare").click()
    tfprobe("scaling", logs / "workers-1", logs / "workers-2", "--goal", "loss=1", "-o", tmp_path / "scaling.html")
    with visiting(browser, (tmp_path / "scaling.html").as_uri(), offline=True) as visit:
        for front in (tab, Front(visit.page)):
            expect(front.chart("Speed-up")).to_contain_text("to the goal")
            assert [series["y"][1] for series in front.traces("Speed-up")] == pytest.approx([2, 1.6, 0.8], rel=0.01)


@pytest.mark.extra
def test_the_stock_profile_tab_opens_the_same_windows(browser, board):
    visit = Visit(browser, f"{board}#profile")
    with visit.context:
        profile = visit.page.frame_locator("iframe[src*=profile]")
        profile.get_by_role("combobox").nth(0).click()
        profile.get_by_role("option", name="traced/window-").first.click()
        expect(profile.get_by_text("Performance Summary")).to_be_visible()
        profile.get_by_role("combobox").nth(1).click()
        with visit.page.expect_response(re.compile(r"/data\?run=traced.*tag=framework_op_stats")) as stats:
            profile.get_by_role("option", name="Framework Op Stats").click()
        assert "adam/UnsortedSegmentSum" in stats.value.text()
    # That tab asks Google for a chart library and a font, and logs errors without them.
    assert {urlsplit(address).hostname for address in visit.outside} <= {"www.gstatic.com", "fonts.googleapis.com"}


@pytest.mark.extra
def test_the_address_holds_the_run_and_the_view(browser, board, logs):
    shutil.copytree(logs / "leaking", logs / "brief")
    with visiting(browser, f"{board}#tfprobe") as visit:
        tab = tab_of(visit)
        tab.choose_run("brief")
        tab.open("Memory")
        with visiting(browser, visit.page.url) as copy:
            expect(tab_of(copy).main).to_contain_text("What holds it")
        tab.open("Threads")
        visit.page.go_back()
        expect(tab.main).to_contain_text("What holds it")
        visit.page.reload()
        expect(tab.main).to_contain_text("What holds it")
        shutil.rmtree(logs / "brief")
        expect(tab.main).to_contain_text("brief is not in the log folder")


@pytest.mark.extra
def test_a_comparison_follows_a_run_that_changes(tab, logs, tmp_path):
    shutil.copytree(logs / "workers-1", logs / "changing")
    tab.choose_run("workers-1")
    tab.open("Compare").get_by_label("Base run").select_option(label="changing")
    expect(tab.main.locator(".badge")).to_have_text("same")
    slower = training_run(tmp_path, 1, 200, 32, [2, 1])
    (logs / "changing").rename(tmp_path / "old")
    slower.rename(logs / "changing")
    expect(tab.main.locator(".badge")).to_have_text("faster")


def test_a_narrow_page_keeps_its_plots_wide_and_one_slow_step_sets_no_scale(browser, tmp_path):
    scene = Scene(tmp_path)
    scene.steps(end=20)
    scene.add("calls", loop_id=0, **span(20, 30), built_graph=False)
    scene.add("calls", loop_id=0, **span(30, 30.1), built_graph=False)
    tfprobe("report", scene.finish().path, "-o", tmp_path / "report.html")
    with visiting(browser, (tmp_path / "report.html").as_uri(), offline=True) as visit:
        visit.page.set_viewport_size({"width": 390, "height": 800})
        Front(visit.page).open("Steps")
        plot = Front(visit.page).chart("Step time").locator(".js-plotly-plot")
        assert plot.evaluate("plot => plot._fullLayout.yaxis.range[1]") < 300
        assert plot.evaluate("plot => plot._fullLayout._size.w") > 200
        assert visit.page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_plain_profile_folder_needs_no_import(logs, report_of):
    assert "ResourceGather runs on the CPU" in tfprobe("analyze", logs / "old").stdout
    assert report_of("old")


@pytest.mark.extra
def test_a_damaged_run_says_so_and_the_others_still_open(tab):
    expect(tab.choose_run("damaged")).to_contain_text("is damaged")
    expect(tab.choose_run("leaking")).to_contain_text("Memory grows")


@pytest.mark.extra
def test_the_console_runs_a_findings_query_and_keeps_saved_ones(browser, board):
    with visiting(browser, f"{board}#tfprobe") as visit:
        tab = tab_of(visit)
        tab.choose_run("leaking").get_by_title("Open in the SQL console").click()
        expect(tab.drawn().locator(".results table")).to_be_visible()
        expect(tab.main.locator(".schema")).to_contain_text("thread_samples")
        expect(tab.query("FROM nowhere")).to_contain_text("nowhere does not exist")
        tab.query(f"SELECT start_ns + 1 AS exact, '{MARKUP}' AS name FROM runs")
        assert tab.rows("Result") == [{"exact": "1700000000000000001", "name": MARKUP}]
        tab.main.get_by_label("Name this query").fill("Mine")
        tab.main.get_by_role("button", name="Save").click()
        visit.page.reload()
        tab.open("SQL").get_by_role("button", name="Mine", exact=True).click()
        expect(tab.main.locator(".results")).to_contain_text("1700000000000000001")


@pytest.mark.extra
def test_the_console_loses_no_work(tab):
    tab.choose_run("leaking")
    tab.open("SQL")
    tab.query("SELECT unnest([9, 10, 'NaN'::DOUBLE]) AS number")
    tab.main.get_by_role("button", name="number", exact=True).click()
    assert [row["number"] for row in tab.rows("Result")] == ["10", "9", "NaN"]
    for sql in ("SELECT 1", "SELECT 2"):
        tab.root.get_by_label("SQL", exact=True).fill(sql)
        tab.main.get_by_label("Name this query").fill("Mine")
        tab.main.get_by_role("button", name="Save").click()
    expect(tab.main.get_by_role("button", name="Replace it")).to_be_visible()
    runs = tab.main.locator(".schema details").filter(has=tab.root.locator("summary", has_text=re.compile("^runs$")))
    runs.locator("summary").click()
    runs.get_by_role("button", name="Show rows").click()
    expect(tab.main.locator(".results")).to_contain_text("exit_status")
    expect(tab.root.get_by_label("SQL", exact=True)).to_have_value("SELECT 2")


def test_the_console_takes_whatever_only_reads(board):
    assert ask(board, "PIVOT (SELECT 'a' AS x) ON x USING count(*)")["result"]["rows"] == [[1]]
    assert ask(board, "EXPLAIN FROM runs")["result"]["plan"]
    assert ["phases"] in ask(board, "SHOW TABLES")["result"]["rows"]
    assert ["phases"] in ask(board, "-- What is there?\nshow tables;")["result"]["rows"]
    assert ask(board, "-- Why so slow?\n  EXPLAIN FROM runs")["result"]["plan"]


def test_the_console_reaches_nothing_beyond_the_run(board, tmp_path):
    (tmp_path / "private.csv").write_text("word\nsesame")
    for sql, words in [
        (f"FROM '{tmp_path}/private.csv'", "disabled"),
        (f"FROM read_text('{tmp_path}/private.csv')", "disabled"),
        (f"FROM glob('{tmp_path}/*')", "disabled"),
        (f"FROM read_text('{board}')", "disabled"),
        (f"COPY (FROM runs) TO '{tmp_path}/out.csv'", "read-only"),
        (f"SELECT 1; ATTACH '{tmp_path}/out.db'", "read-only"),
        ("LOAD httpfs", "read-only"),
        ("SET enable_external_access = true", "read-only"),
        ("DROP VIEW runs", "read-only"),
        (f"EXPLAIN ANALYZE COPY (FROM runs) TO '{tmp_path}/out.csv'", "read-only"),
    ]:
        assert words in ask(board, sql)["error"], sql
    assert [path.name for path in tmp_path.iterdir()] == ["private.csv"]


@pytest.mark.extra
def test_the_console_has_limits_on_rows_time_and_memory(board, logs):
    many = ask(board, "FROM range(1000000000)")["result"]
    assert (len(many["rows"]), many["is_cut"]) == (1000, True)
    endless = {
        "path": "run",
        "parts": [str(logs / "leaking")],
        "sql": "SELECT max(hash(range)) FROM range(1e15::BIGINT)",
    }
    with pytest.raises(TfprobeError, match="stopped after 2 seconds"):
        in_child("query", endless, seconds=2)
    assert "memory" in ask(board, "SELECT list(repeat(range::VARCHAR, 1000)) FROM range(1e9::BIGINT)")["error"].lower()
    assert ask(board, "SELECT count(*) FROM runs")["result"]["rows"] == [[1]]


def test_another_site_cannot_send_a_query(board):
    as_a_form = urllib.request.Request(f"{board}data/plugin/tfprobe/query", b"{}", {"Content-Type": "text/plain"})
    with pytest.raises(urllib.error.HTTPError, match="400"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(as_a_form)


@pytest.mark.extra
def test_the_theme_follows_the_reader(browser, board, report_of):
    with visiting(browser, f"{board}#tfprobe", color_scheme="dark") as visit:
        tab_of(visit).choose_run("leaking")
        assert tab_of(visit).is_dark()
        visit.page.goto(report_of("leaking"))
        assert Front(visit.page).is_dark()
        visit.page.get_by_role("button", name="Light or dark").click()
        assert not Front(visit.page).is_dark()


@pytest.mark.extra
def test_view_stays_on_loopback_follows_a_live_run_and_leaves_nothing(browser, tmp_path):
    runs, scratch = tmp_path / "runs", tmp_path / "scratch"
    for folder in (runs, scratch):
        folder.mkdir()
    with serving(tmp_path, TFPROBE, "view", runs, "--port", 0, env={"TMPDIR": str(scratch)}) as (address, server):
        listening = [one.laddr for one in psutil.Process(server.pid).net_connections() if one.status == "LISTEN"]
        assert [place.ip for place in listening] == ["127.0.0.1"]
        with visiting(browser, f"{address}#tfprobe") as visit:
            tab = tab_of(visit)
            expect(tab.main).to_contain_text("No runs or profiles")
            command, output = (TFPROBE, "trace", "-o", runs / "live", PROGRAMS / "stepper.py"), tmp_path / "output"
            # A pipe would fill, and stop the steps.
            with output.open("w") as file, started(*command, stdout=file) as tracing:
                expect(tab.root.get_by_label("Follow live")).to_be_checked()
                steps = tab.open("Steps").get_by_role("table", name="Loops").locator("td.number").first
                steps_before = steps.text_content()
                tab.open("Python").locator(".flame button.own").first.click()
                zoomed, before = tab.main.locator(".flame .callers button"), tab.chart("Python stacks").text_content()
                expect(tab.chart("Python stacks")).not_to_have_text(before)
                assert zoomed.count() > 0
                tab.open("Steps")
                expect(steps).not_to_have_text(steps_before)
                tracing.communicate()
            expect(steps).to_have_text(f"{len(output.read_text().splitlines()) - 1:,}")
            expect(tab.root.get_by_label("Follow live")).to_have_count(0)
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0
    assert list(scratch.glob("tfprobe*")) == []


@pytest.mark.extra
def test_a_plugin_that_cannot_load_leaves_tensorboard_running(logs, tmp_path):
    (tmp_path / "msgspec.py").write_text("raise ImportError('a broken install')")
    command = (TENSORBOARD, "--logdir", logs, "--host", "127.0.0.1", "--port", 0, "--load_fast=false")
    with serving(tmp_path, *command, env={"PYTHONPATH": str(tmp_path)}) as (address, _):
        listing = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}data/plugins_listing")
        assert json.load(listing).keys() & {"scalars", "tfprobe"} == {"scalars"}


def test_view_refuses_what_is_no_folder(tmp_path):
    assert "is not a folder" in refusal("view", tmp_path / "missing")

"""Runs that are old, damaged, or someone else's."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.cli import refusal, tfprobe

from tfprobe import TfprobeError
from tfprobe import open as open_run

FIXTURES = Path(__file__).parents[1] / "runs"
ROWS = json.loads((FIXTURES / "rows.json").read_text())


@pytest.fixture
def unfinished(tmp_path):
    return shutil.copytree(FIXTURES / "format-1-unfinished", tmp_path / "run")


@pytest.mark.parametrize("name", ROWS)
def test_a_run_of_every_released_format_opens_whole(name):
    counts = ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in ROWS[name])
    assert open_run(FIXTURES / name).sql(f"SELECT {counts}").to_pylist() == [ROWS[name]]


@pytest.mark.parametrize("name", ["format-1", "format-1-unfinished", "release-0.2.0", "release-0.3.0"])
def test_a_run_of_every_released_format_keeps_its_findings(name):
    run = open_run(FIXTURES / name, target="gpu")
    found = [(finding.rule, finding.location.line) for finding in run.findings if finding.severity != "note"]
    assert found == [("input-bound", 10), ("non-cudnn-rnn", 15)]
    assert "time.sleep(0.08)" in run.report()


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("{", "damaged"),
        ("[]", "damaged"),
        ('{"format_version": 1, "source": "trace", "dropped": 7}', "damaged"),
        ('{"format_version": 99, "source": 7}', "upgrade"),
        ('{"format_version": 1, "source": "import"}', "cut short"),
        ('{"format_version": 1, "source": "trace"}', "spool/ are gone"),
    ],
)
def test_a_manifest_that_cannot_be_used_is_named(small_run, manifest, cause):
    small_run.manifest_path.write_text(manifest)
    with pytest.raises(TfprobeError, match=f"run\\W.*{cause}"):
        open_run(small_run.path)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:100], lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], None]
)
def test_a_damaged_table_is_named_and_never_judged(small_run, damage):
    (file,) = small_run.table_files("calls")
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    assert f"damaged: tables/calls/{file.name}" in refusal("analyze", small_run.path)


def test_what_other_programs_leave_in_a_run_is_ignored(small_run):
    for name in ("tables/calls/._000001.arrow", "tables/.DS_Store", "notes.txt"):
        (small_run.path / name).write_text("other")
    assert len(open_run(small_run.path).sql("FROM steps")) == 390


@pytest.mark.parametrize("inside", ["run.json", "tables", "tables/calls"])
def test_a_link_out_of_the_run_is_not_followed(small_run, tmp_path, inside):
    (small_run.path / inside).rename(tmp_path / "outside")
    (small_run.path / inside).symlink_to(tmp_path / "outside")
    with pytest.raises(TfprobeError, match=f"{inside} is a link"):
        open_run(small_run.path)


def test_the_files_that_a_spool_names_are_not_opened(unfinished, tmp_path):
    # Opening a pipe that nothing writes to would hang.
    os.mkfifo(outside := tmp_path / "outside")
    shutil.copytree(next(unfinished.glob("spool/window-*")), tmp_path / "window")
    records = {
        "stack_chunks": {"name": [str(outside), "../../outside"], "start_ns": [1, 1], "end_ns": [2, 2]},
        "opened_windows": {"name": ["../../window"], "start_ns": [1], "ahead_of_wall_ns": [0]},
        "censuses": {"root_file": [str(outside)], "path": ["kept[...]"]},
        "settings": {"time_ns": [1], "name": ["x"], "file": [str(outside)], "line": [1]},
    }
    for table, columns in records.items():
        (unfinished / "spool" / f"9.{table}.jsonl").write_text(json.dumps(columns) + "\n")
    before = sorted(tmp_path.rglob("*"))
    assert tfprobe("sql", unfinished, "FROM windows WHERE pid = 9", "--format", "json").stdout == "[]\n"
    assert sorted(tmp_path.rglob("*")) == before


def test_nothing_in_a_run_is_executed_and_its_text_stays_text(unfinished):
    marked = "[red]\x1b]0;title\x07"
    for name in ("sitecustomize.py", "duckdb.py", "rule.sql", ".duckdbrc"):
        (unfinished / name).write_text("open('ran', 'w')")
    manifest = json.loads((unfinished / "run.json").read_text())
    manifest["machine"]["host"], manifest["rank"] = f"../{marked}", 0
    (unfinished / "run.json").write_text(json.dumps(manifest))
    (unfinished / "spool" / "9.notices.jsonl").write_text(json.dumps({"signal": [marked], "reason": [marked]}) + "\n")
    report = tfprobe("analyze", ".", cwd=unfinished).stdout
    assert report.count("[red]\\x1b]0;title\\x07") == 3
    assert "\x1b" not in report
    assert not (unfinished / "ran").exists()

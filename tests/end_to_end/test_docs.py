"""The manual's examples run, its links lead somewhere, and its generated pages are up to date."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from support import scenes
from support.cli import output_json, script, tfprobe
from support.jobs import training_run
from support.showcase import gpu_trace

from tfprobe.analysis.config import load_config
from tfprobe.analysis.database import open_runs, public_names
from tfprobe.analysis.library import load_rules
from tfprobe.store.schema import TABLES

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_reference_pages_are_up_to_date():
    texts = {page.name: page.read_text() for page in (DOCS / "reference").iterdir()}
    written = {name: text for name, text in texts.items() if text.startswith("<!-- Written by")}
    assert written == runpy.run_path(DOCS / "generate.py")["pages"](), "run python docs/generate.py"


def test_every_query_in_the_manual_runs(small_run):
    with open_runs([small_run]) as database:
        results = {query: database.rows(query) for page in PAGES for query in blocks(page, "sql")}
    assert round(results[blocks("evidence.md", "sql")[0]][0]["step_ms"]) == 100


def test_the_queries_in_its_commands_run(small_run):
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("tfprobe sql ")]
    assert commands
    for words in commands:
        combine = words[words.index("--combine") :][:2] if "--combine" in words else []
        assert isinstance(output_json("sql", small_run.path, words[3], *combine), list)


def test_the_example_rule_passes_its_example_tests(tmp_path, monkeypatch):
    (tmp_path / "slow-steps.sql").write_text(*blocks("architecture.md", "sql"))
    monkeypatch.setattr(scenes, "load_rules", lambda: load_rules([tmp_path]))
    exec(blocks("architecture.md", "python")[-1], names := {})
    for name in ("test_a_slow_step_is_found", "test_even_steps_pass"):
        names[name](scenes.Scene(tmp_path / name))


@pytest.mark.extra
def test_each_symptoms_commands_answer(tmp_path):
    script(tmp_path, "import time\nend = time.time() + 1.5\nwhile time.time() < end: pass")
    (tmp_path / "old").symlink_to(sys.prefix)
    gpu_trace().save(tmp_path / "logs" / "host.xplane.pb")
    for name, workers in (("one", 1), ("two", 2)):
        training_run(tmp_path, workers, 100, 32 * workers, [2, 1]).rename(tmp_path / name)
    lines = [line for block in blocks("symptoms.md", "sh") for line in block.splitlines()]
    answers = ["preparation", "preparation", "same", "computing", "imports", "speed-up"]
    for line, answer in zip(lines, answers, strict=True):
        done = tfprobe(*shlex.split(line, comments=True)[1:], cwd=tmp_path)
        assert (done.returncode, answer in (done.stdout + done.stderr).lower()) == (0, True), done


def test_the_example_configuration_loads(tmp_path):
    (tmp_path / "pyproject.toml").write_text(*blocks("rules.md", "toml"))
    assert load_config(tmp_path, load_rules()).thresholds == {"input-bound": {"min_share": 0.3}}


def test_every_rule_and_view_is_listed():
    for page, names in (("rules.md", load_rules()), ("reference/views.md", set(public_names()) - TABLES.keys())):
        assert [name for name in names if f"`{name}`" not in (DOCS / page).read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

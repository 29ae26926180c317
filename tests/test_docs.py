"""The manual's examples run, and its lists are complete."""

import re
from pathlib import Path

from support.cli import output_json

from tfprobe.analysis.config import load_config
from tfprobe.analysis.database import open_runs
from tfprobe.analysis.library import library, load_rules

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_recipes_run(small_run):
    with open_runs([small_run]) as database:
        results = [database.rows(recipe) for recipe in blocks("sql.md", "sql")]
    assert round(results[0][0]["step_ms"]) == 100


def test_the_example_rule_runs(small_run, tmp_path):
    (tmp_path / "slow-steps.sql").write_text(*blocks("architecture.md", "sql"))
    assert "slow-steps" in {
        entry["rule"] for entry in output_json("analyze", small_run.path, "--rules", tmp_path)["passed"]
    }


def test_the_example_configuration_loads(tmp_path):
    (tmp_path / "pyproject.toml").write_text(*blocks("configuration.md", "toml"))
    assert load_config(tmp_path, load_rules()).thresholds == {"input-bound": {"min_share": 0.3}}


def test_every_rule_and_view_is_listed():
    for page, names in (("rules.md", load_rules()), ("sql.md", library().public_views)):
        assert [name for name in names if f"`{name}`" not in (DOCS / page).read_text()] == []

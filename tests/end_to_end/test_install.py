"""The wheel, installed with only its own dependencies and used from another folder."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.browser import chromium, serving, tab_of, visiting

ROOT = Path(__file__).parents[2]
# Otherwise each process compiles TensorFlow again.
CACHING = {"PYTHONDONTWRITEBYTECODE": ""}


def uv(*words):
    subprocess.run(["uv", "--quiet", *words], check=True)


@contextlib.contextmanager
def environment_with(package, folder):
    """Gives its tfprobe command."""
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--python", folder / "env", "--constraints", ROOT / ".ci" / "requirements.txt", package)
    yield folder / "env" / "bin" / "tfprobe"
    shutil.rmtree(folder / "env")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    if not shutil.which("uv"):
        pytest.skip("uv is not on PATH")
    folder = tmp_path_factory.mktemp("installed")
    # This builds the wheel from the source archive, and so checks both.
    uv("build", "--out-dir", folder, ROOT)
    with environment_with(*folder.glob("*.whl"), folder) as command:
        yield command


def test_the_wheel_holds_every_file_of_the_package(installed):
    (package,) = installed.parents[1].glob("lib/*/site-packages/tfprobe")
    places = {"tfprobe": package} | {name: package / name for name in ("analyzers", "queries", "workloads")}
    wanted = [
        place / file.relative_to(ROOT / name)
        for name, place in places.items()
        for file in (ROOT / name).rglob("*")
        if file.suffix in (".py", ".sql", ".js", ".css")
    ]
    assert [file for file in wanted if not file.is_file()] == []


def patch_of_the_readmes_example(command, folder):
    readme = (ROOT / "README.md").read_text()
    (folder / "train.py").write_text(re.search("```python\n(.*?)```", readme, re.DOTALL)[1])
    done = subprocess.run(
        [command, "fix", "--python", command.with_name("python"), "--budget", "4m", "--yes", "train.py"],
        cwd=folder,
        env=os.environ | CACHING,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.extra
@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_it_takes_the_readmes_script_to_its_patch(installed, tmp_path, source):
    from_git = environment_with(f"git+{ROOT.as_uri()}", tmp_path)
    with from_git if source == "git URL" else contextlib.nullcontext(installed) as command:
        assert ".map(spectrum).cache().shuffle(512)" in patch_of_the_readmes_example(command, tmp_path)


@pytest.mark.extra
def test_it_traces_queries_and_serves_the_tab(installed, tmp_path):
    def run(*words):
        return subprocess.run(
            [installed, *words], cwd=tmp_path, env=os.environ | CACHING, capture_output=True, text=True
        )

    traced = run("workloads", "private-lstm", "--target", "gpu")
    assert (traced.returncode, "non-cudnn-rnn" in traced.stderr, "per-example-loop" in traced.stderr) == (
        0,
        True,
        True,
    ), traced.stderr
    assert json.loads(run("sql", "--saved", "rnn_layers", "--format", "json").stdout)[0]["cell"] == "LSTMCell"
    assert "pip install 'tfprobe[dask]'" in run("analyze", "--scheduler", "tcp://127.0.0.1:1").stderr
    with (
        serving(tmp_path, installed, "view", "--port", 0, cwd=tmp_path, env=CACHING) as (address, _),
        chromium() as browser,
        visiting(browser, f"{address}#tfprobe") as visit,
    ):
        expect(tab_of(visit).main).to_contain_text("without cuDNN")
        expect(tab_of(visit).open("Steps").get_by_role("figure", name="Step time")).to_contain_text("ms a step")

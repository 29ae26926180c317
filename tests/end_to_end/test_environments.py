"""Other Pythons, children, users and systems."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from support.cli import PROGRAMS, line_of, script, tfprobe, trace
from support.isolation import loopback_only, unprivileged

from tfprobe.agent.user_code import is_framework_file, is_user_file
from tfprobe.capture.threads import ProcessTimeSampler


@pytest.mark.alone
def test_another_environment_with_no_tfprobe_is_traced(tmp_path, other_python):
    program = PROGRAMS / "any_version.py"
    traced = trace(tmp_path, "--python", other_python, "--target", "gpu", program)
    assert traced.done.stdout == "tfprobe is installed: False\nits frames are shown: False\n"
    assert f"({other_python}), TensorFlow 2." in traced.done.stderr
    found = {f["rule"]: f["location"]["line"] for f in traced.verdicts()["findings"] if f["severity"] != "note"}
    assert found == {"input-bound": line_of(program, "# slow"), "non-cudnn-rnn": line_of(program, "LSTM(")}
    assert traced.sql("FROM notices") == []


@pytest.fixture(scope="module")
def children(tmp_path_factory):
    return trace(tmp_path_factory.mktemp("children"), sys.executable, PROGRAMS / "children.py")


@pytest.mark.extra
def test_every_kind_of_child_is_traced_however_it_ends(children):
    assert children.done.stdout == "[0, 3, -11, -15, -9, 0, 0] 0\n"
    rows = children.sql("SELECT function, count(*) AS steps, count(DISTINCT pid) AS pids FROM steps GROUP BY ALL")
    ways = ("subprocess", "fork", "spawn", "forkserver", "joblib", "exit", "segfault", "terminate", "kill")
    assert {row["function"]: (row["steps"], row["pids"]) for row in rows} == dict.fromkeys(ways, (12, 1))
    assert len(children.sql("SELECT DISTINCT pid FROM steps SEMI JOIN process_samples USING (pid)")) >= 6
    assert "tfprobe:" not in children.done.stderr
    program = PROGRAMS / "children.py"
    assert children.sql("SELECT DISTINCT file, line FROM steps") == [
        {"file": str(program), "line": line_of(program, "function(tf.ones")}
    ]
    assert children.sql("FROM notices WHERE signal = 'steps'") == []


@pytest.mark.extra
def test_a_ray_actor_is_traced(tmp_path):
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory() as folder:
        traced = trace(tmp_path, PROGRAMS / "ray_actor.py", folder, under=loopback_only())
    assert "total 120.0" in traced.done.stdout, traced.done.stderr
    (actor,) = traced.sql("SELECT pid, line, count(*) AS steps FROM steps SEMI JOIN processes USING (pid) GROUP BY ALL")
    assert (actor["steps"], actor["line"]) == (30, line_of(PROGRAMS / "ray_actor.py", "range(30)"))


LACKS_AN_API = """
import sys
from importlib import machinery
run = machinery.SourceFileLoader.exec_module
def exec_module(loader, module):
    run(loader, module)
    if module.__name__ == "tensorflow":
        del sys.modules["tensorflow.python.profiler.internal._pywrap_profiler"].ProfilerSession
        del sys.modules["tensorflow.python.client.session"].BaseSession
machinery.SourceFileLoader.exec_module = exec_module
import tensorflow as tf
step = tf.function(lambda x: x @ x)
for _ in range(9):
    step(tf.ones((4, 4)))
"""


@pytest.mark.extra
def test_a_private_api_that_is_missing_costs_only_its_signal(tmp_path):
    traced = trace(tmp_path, script(tmp_path, LACKS_AN_API))
    assert traced.done.returncode == 0
    assert "missing  op windows: AttributeError" in traced.done.stderr
    assert (len(traced.sql("FROM steps")), traced.sql("FROM windows")) == (9, [])
    assert traced.sql("FROM placements WHERE op_type = 'MatMul'")


LEAKS_ON_ONE_CORE = """
import os, time
kept, began = [], time.monotonic()
while (age := time.monotonic() - began) < 9:
    kept += [os.urandom(10**6) for _ in range(int(age * 20) - len(kept))]
    sum(i * i for i in range(100_000))  # busy
"""


@pytest.mark.alone
@pytest.mark.extra
def test_a_program_with_no_tensorflow_gets_the_host_findings(tmp_path):
    program = script(tmp_path, LEAKS_ON_ONE_CORE)
    findings = {finding["rule"]: finding for finding in trace(tmp_path, program).verdicts()["findings"]}
    assert findings["memory-leak"]["evidence"]["mb_per_minute"] == pytest.approx(1200, rel=0.2)
    assert findings["underused-cores"]["location"]["line"] == line_of(program, "# busy")


@pytest.mark.alone
@pytest.mark.extra
def test_an_ordinary_user_offline_with_no_ptrace_and_odd_paths():
    with tempfile.TemporaryDirectory() as top:
        folder = Path(top, 'Zoë\'s "runs" [1] $HOME %s')
        folder.mkdir()
        for opened in (top, folder):
            os.chmod(opened, 0o777)
        text = (
            "import ctypes\nctypes.CDLL(None).prctl(4, 0)  # No ptrace.\n" + (PROGRAMS / "any_version.py").read_text()
        )
        program = script(folder, text, "entraîne moi.py")
        variables = {"HOME": top, "XDG_STATE_HOME": top, "LC_ALL": "C"}
        traced = trace(folder, program, under=(*loopback_only(), *unprivileged()), env=variables, cwd=folder)
        assert traced.done.returncode == 0, traced.done.stderr
        first = traced.verdicts()["findings"][0]
        assert (first["rule"], first["location"]["file"]) == ("input-bound", str(program))
        assert "missing  Python stacks: py-spy: Error" in traced.done.stderr
        assert traced.sql("FROM threads WHERE wait_seconds > 0")


@pytest.mark.extra
def test_tensorflow_in_a_child_with_no_agent_is_reported(tmp_path):
    text = "import subprocess, sys\nsubprocess.run([sys.executable, '-I', '-c', 'import tensorflow'])"
    traced = trace(tmp_path, script(tmp_path, text))
    assert "ran TensorFlow with no agent" in traced.sql("FROM notices WHERE signal = 'steps'")[0]["reason"]


@pytest.mark.parametrize(
    ("main_file", "is_users"),
    [("site-packages/pkg/train.py", True), ("site-packages/joblib/loky/worker.py", False), ("cProfile.py", False)],
)
def test_an_installed_main_module_is_the_users_unless_it_only_runs_their_code(main_file, is_users):
    assert is_user_file(f"/env/lib/python3.11/{main_file}", f"/env/lib/python3.11/{main_file}") == is_users


PREPENDING = """
import os, subprocess, sys
os.environ["PYTHONPATH"] = os.pathsep.join([os.path.join(sys.path[0], "system"), os.environ["PYTHONPATH"]])
subprocess.run([sys.executable, "-c", "import sys; print(sys.customised)"])
"""


def test_a_child_has_the_agent_behind_a_sitecustomize_that_the_program_put_first(tmp_path):
    (tmp_path / "system").mkdir()
    script(tmp_path, "import sys\nsys.customised = True", "system/sitecustomize.py")
    traced = trace(tmp_path, script(tmp_path, PREPENDING))
    assert traced.done.stdout == "True\n"
    assert len(traced.sql("SELECT DISTINCT pid FROM settings WHERE name = 'executable'")) == 2


LIBRARY = """
import time
def prepare():
    end = time.monotonic() + 1.5
    while time.monotonic() < end: pass
"""


def test_a_package_that_pip_put_beside_the_script_is_not_the_users(tmp_path):
    for folder in ("library", "library-1.0.dist-info", "own"):
        (tmp_path / folder).mkdir()
    script(tmp_path, "library/__init__.py,,\n", "library-1.0.dist-info/RECORD")
    script(tmp_path, LIBRARY, "library/__init__.py")
    own = script(tmp_path, "import library\ndef prepare():\n    library.prepare()", "own/__init__.py")
    traced = trace(tmp_path, script(tmp_path, "import own, tensorflow\nown.prepare()"))
    for table in ("line_samples", "python_stacks"):
        lines = traced.sql(f"SELECT DISTINCT file, line FROM {table} WHERE line > 1 AND file NOT LIKE '%train.py'")
        assert lines == [{"file": str(own), "line": 3}], table


def test_a_keras_outside_site_packages_is_still_the_framework(tmp_path):
    for folder in ("keras", "keras-3.0.dist-info"):
        (tmp_path / folder).mkdir()
    script(tmp_path, "keras/__init__.py,,\n", "keras-3.0.dist-info/RECORD")
    assert is_framework_file(str(script(tmp_path, "", "keras/__init__.py")))
    assert not is_framework_file(str(script(tmp_path, "", "keras_model.py")))


def test_without_proc_a_process_still_has_its_cpu_time():
    sampler = ProcessTimeSampler(psutil.Process())
    sampler.read_changes()
    before = sum(os.times()[:2])
    sum(i * i for i in range(3_000_000))
    (change,), _ = sampler.read_changes()
    assert change["cpu_ns"] / 1e9 == pytest.approx(sum(os.times()[:2]) - before, abs=0.05)
    assert change["wait_ns"] is None


def test_no_secret_is_stored_while_a_run_goes_or_after(tmp_path):
    program = script(
        tmp_path,
        "import glob, shutil, sys, time\nend = time.time() + 60\n"
        "while time.time() < end and not glob.glob(sys.argv[1] + '/spool/stacks-*.json'): pass\n"
        "shutil.copytree(sys.argv[1], sys.argv[1] + '-live')\n",
    )
    variables = {"WANDB_API_KEY": "hunter2hunter2", "DATABASE": "hunter3"}
    traced = trace(tmp_path, program, tmp_path / "run", "--login", "hunter2hunter2", env=variables)
    assert list(tmp_path.glob("run-live/spool/stacks-*.json"))
    assert subprocess.run(["grep", "-r", "hunter", *tmp_path.glob("run*")]).returncode == 1
    assert traced.sql("SELECT command[-2:] AS words FROM runs") == [{"words": ["--login", "***"]}]


@pytest.mark.extra
def test_doctor_says_what_works_and_how_to_get_the_rest():
    works, missing = " ".join(tfprobe("doctor").stdout.split()).split("missing", 1)
    assert all(signal in works for signal in ("TensorFlow 2.", "steps", "op windows", "Python stacks", "--scalene"))
    assert "steps" not in missing


def test_doctor_names_an_environment_with_no_tensorflow(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    report = tfprobe("doctor", "--python", tmp_path / "bin" / "python").stdout
    assert "No module named 'tensorflow'" in report
    assert "missing  steps, op windows" in report

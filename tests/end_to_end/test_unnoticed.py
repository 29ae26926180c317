"""What tracing must not add to a program: log lines, calls to its mocks, long pauses, or a cost for each child."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.cli import PROGRAMS, line_of, refusal, script, trace

import tfprobe
from tfprobe.agent.boot.sitecustomize import MAX_BRIEF_CHILDREN


def check_logs(traced):
    count = int(traced.done.stdout.split()[0])
    assert traced.sql("FROM windows")
    assert not re.findall(".*(?:profiler|save_profile).*", traced.done.stderr)
    for writer in ("native", "python"):
        assert sorted(map(int, re.findall(rf"{writer} (\d+)\n", traced.done.stderr))) == list(range(count))


@pytest.fixture(scope="module")
def unsuspecting(tmp_path_factory):
    return trace(tmp_path_factory.mktemp("unsuspecting"), "--steps", "10:20", PROGRAMS / "unsuspecting.py")


def test_the_profiler_logs_nothing_and_no_line_of_the_programs_is_lost(unsuspecting):
    check_logs(unsuspecting)


@pytest.mark.extra
def test_nor_does_an_older_profiler(tmp_path, other_python):
    check_logs(trace(tmp_path, "--python", other_python, PROGRAMS / "unsuspecting.py"))


def test_mocks_hear_nothing_of_the_agent_and_capture_goes_on(unsuspecting):
    assert unsuspecting.done.stdout.split(maxsplit=1)[1] == "[]\n"
    assert unsuspecting.sql("SELECT count(*) AS calls FROM calls") == [{"calls": 100}]
    assert (len(unsuspecting.sql("FROM windows")), unsuspecting.sql("FROM notices")) == (2, [])


DIES_IN_THE_PROFILER = """
import ctypes, os
from _tfprobe_agent.windows.quiet import quietly
libc = ctypes.CDLL(None)
def die():
    libc.fputs(b"Check failed: last words\\n", ctypes.c_void_p.in_dll(libc, "stderr"))
    os.kill(os.getpid(), 9)
quietly(os.environ["TFPROBE_SPOOL"], die)
"""


def test_the_last_words_of_a_program_that_dies_in_the_profiler_come_through(tmp_path):
    assert trace(tmp_path, script(tmp_path, DIES_IN_THE_PROFILER)).done.stderr.startswith("Check failed: last words\n")


MANY_CHILDREN = f"""
import subprocess, sys
for _ in range({MAX_BRIEF_CHILDREN} + 30):
    subprocess.run([sys.executable, "-c", "import sys; print('_tfprobe_agent' in sys.modules)"])
subprocess.run([sys.executable, sys.argv[1]])
"""
LARGE_GRAPH = """
import tensorflow as tf
@tf.function(autograph=False)
def step(x):
    for _ in range({ops}):
        x = tf.raw_ops.Neg(x=x)
    return x
for _ in range(12):
    step(tf.ones(2))
"""


@pytest.fixture(scope="module")
def windowless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("windowless")
    child = script(folder, LARGE_GRAPH.format(ops=10), "child.py")
    return trace(folder, "--no-op-windows", script(folder, MANY_CHILDREN), child)


@pytest.mark.extra
def test_after_a_few_brief_children_only_those_that_import_tensorflow_load_the_agent(windowless):
    has_agent = windowless.done.stdout.split()
    assert (has_agent[:MAX_BRIEF_CHILDREN], has_agent[-1]) == (["True"] * MAX_BRIEF_CHILDREN, "False")
    assert len(windowless.sql("FROM steps")) == 12


@pytest.mark.extra
def test_op_windows_can_be_turned_off(windowless):
    assert windowless.sql("FROM overheads WHERE kind = 'window'") == windowless.sql("FROM windows") == []
    assert windowless.sql("SELECT signal FROM notices") == [{"signal": "op windows"}]
    assert "give only one" in refusal("trace", "--no-op-windows", "--steps", "1:2", "true")


@pytest.mark.extra
def test_a_large_graph_is_read_in_short_pauses(tmp_path):
    """By a clock that each op moves on by 5 ms, so that the machine's speed does not matter."""
    slow_ops = """
import sys, tensorflow
reader, spool = sys.modules["_tfprobe_agent.facts.graphs"].GraphReader, sys.modules["_tfprobe_agent.spool"].Spool
add, now, read = reader._add, spool.now, []
reader._add = lambda *args: read.append(None) or add(*args)
spool.now = lambda self: now(self) + len(read) * 5 * 10**6
read_on = reader.read_on
def counted(*args):
    before = len(read)
    read_on(*args)
    print(len(read) - before)
reader.read_on = counted
"""
    traced = trace(tmp_path, "--no-op-windows", script(tmp_path, slow_ops + LARGE_GRAPH.format(ops=1000)))
    first, *later, at_exit = map(int, traced.done.stdout.split())
    # At exit it may take 3 s, since only a whole graph shows its dataflow.
    assert 0 < first <= 51 and max(later, default=0) <= 5 and at_exit <= 601
    assert len(traced.sql("FROM graph_ops")) == first + sum(later) + at_exit


THREE_THREADS = """
import threading, time
def spin():
    end = time.monotonic() + 3
    while time.monotonic() < end: pass
threading.Thread(target=lambda: time.sleep(3)).start()
threading.Thread(target=spin, name="spinner").start()
time.sleep(2.8)
# An exec makes the agent write while the threads live.
import os; os.execv("/bin/true", ["true"])
"""


def test_where_py_spy_knows_no_thread_ids_waiting_threads_are_not_called_hot(tmp_path, other_python):
    program = script(tmp_path, THREE_THREADS)
    traced = trace(tmp_path, "--python", other_python, program)
    hot = traced.sql("SELECT line FROM hot_lines WHERE sample_share > 0.1")
    assert hot == [{"line": line_of(program, "while time")}]
    assert traced.sql("FROM python_stacks SEMI JOIN thread_samples USING (tid) WHERE thread = 'spinner'")


def test_no_process_is_started_with_python_code_between_fork_and_exec():
    """Beside threads, that can deadlock."""
    sources = list(Path(tfprobe.__file__).parent.rglob("*.py"))
    assert len(sources) > 100
    assert [file for file in sources if "preexec_fn" in file.read_text()] == []


@pytest.mark.parametrize("has_tensorflow", [True, False])
def test_a_script_runs_under_the_python_on_path_if_that_has_a_tensorflow(tmp_path, has_tensorflow):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    # With no __init__.py it is only a folder.
    (packages / "tensorflow").mkdir()
    (packages / "tensorflow" / ("__init__.py" if has_tensorflow else "notes.txt")).touch()
    program = script(tmp_path, "import sys\nprint(sys.prefix)")
    done = trace(tmp_path, program, env={"PATH": f"{tmp_path}/env/bin:/usr/bin:/bin"}).done
    assert done.stdout == f"{tmp_path / 'env' if has_tensorflow else sys.prefix}\n"


def test_a_module_is_traced_with_its_own_options(tmp_path):
    (tmp_path / "pkg").mkdir()
    script(tmp_path / "pkg", "import sys\nprint(__name__, __package__, sys.argv[1:])")
    assert trace(tmp_path, "-m", "pkg.train", "-o", "x", cwd=tmp_path).done.stdout == "__main__ pkg ['-o', 'x']\n"

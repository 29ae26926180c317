import json
import subprocess
import sys
import time

import pytest
from support.spools import bare_spool

from tfprobe.agent.spool import SECOND
from tfprobe.capture.stacks import StackSampler
from tfprobe.ingest.pyspy import read_stacks
from tfprobe.ingest.source import Sources


@pytest.mark.parametrize("torn", [{"file": "tra\0in.py"}, {"file": "\ud800.py"}, {"line": 29724320}])
def test_a_torn_sample_is_dropped_and_a_generator_is_marked(tmp_path, torn):
    script = tmp_path / "train.py"
    sources = Sources({str(script): "class Data:\n    def rows(self):\n        yield 1\n"})
    frames = [{"name": "rows", "file": str(script), "line": 3} | damage for damage in ({}, torn)]
    profile = {"name": 'Process 7 Thread 7 "MainThread"', "samples": [[0], [0], [0, 1]]}
    (tmp_path / "stacks.json").write_text(json.dumps({"shared": {"frames": frames}, "profiles": [profile]}))
    (row,) = read_stacks(tmp_path / "stacks.json", {}, sources)
    assert (row["samples"], row["file"], row["line"], row["producer"]) == (2, str(script), 3, "Data.rows")


SPINS_AND_FORKS = """
import os, select, sys

def spin():
    while not select.select([0], [], [], 0)[0]:
        sum(range(10**5))

print(flush=True)
spin()
os.read(0, 1)
child = os.fork()
if child:
    print(child, flush=True)
    os.wait()
else:
    spin()
"""


@pytest.mark.extra
def test_a_settled_process_is_sampled_alone_and_a_late_child_with_it(tmp_path):
    def sampled_pids(has_children):
        deadline, before = time.monotonic() + 60, set(tmp_path.glob("stacks-*.json"))
        while time.monotonic() < deadline:
            sampler.keep_running(spool.now() - 10 * SECOND, has_children)
            files = set(tmp_path.glob("stacks-*.json")) - before
            if pids := {row["pid"] for file in files for row in read_stacks(file, {}, Sources({}))} - seen:
                return pids
            time.sleep(0.1)
        return set()

    spool, seen = bare_spool(tmp_path), set()
    with subprocess.Popen(
        [sys.executable, "-c", SPINS_AND_FORKS], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as program:
        program.stdout.readline()
        sampler = StackSampler(spool, program.pid)
        try:
            seen = sampled_pids(has_children=False)
            assert seen == {program.pid}
            program.stdin.write(b".")
            program.stdin.flush()
            child = int(program.stdout.readline())
            assert sampled_pids(has_children=True) == {child}
        finally:
            sampler.stop()

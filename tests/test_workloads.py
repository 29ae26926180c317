from pathlib import Path

import pytest
from support.cli import output_json, refusal, tfprobe

pytestmark = pytest.mark.alone

# Each workload's rule, and text from the line to blame.
FAULTS = {
    "embedding-momentum": ("cpu-fallback", "optimizer"),
    "federated-growth": ("memory-leak", "client_data[client] = "),
    "private-lstm": ("non-cudnn-rnn", "LSTMCell"),
    "throttled-cnn": ("underused-cores", "set_intra_op"),
}


def verdicts_of(folder, name, *options):
    done = tfprobe("workloads", name, "--target", "gpu", "-o", folder, *options)
    assert done.returncode == 0, done.stderr
    return output_json("analyze", folder)


def test_every_workload_is_listed():
    assert [line.split()[0] for line in tfprobe("workloads").stdout.splitlines()] == list(FAULTS)
    assert "there are embedding-momentum" in refusal("workloads", "nothing")


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_comes_first_with_its_line(tmp_path, name):
    rule, text = FAULTS[name]
    first = verdicts_of(tmp_path, name)["findings"][0]
    assert first["rule"] == rule
    assert text in Path(first["location"]["file"]).read_text().splitlines()[first["location"]["line"] - 1]


@pytest.mark.parametrize("name", FAULTS)
def test_the_fixed_form_is_clean(tmp_path, name):
    verdicts = verdicts_of(tmp_path, name, "--fixed")
    assert [finding for finding in verdicts["findings"] if finding["severity"] != "note"] == []
    assert FAULTS[name][0] in {entry["rule"] for entry in verdicts["passed"]}

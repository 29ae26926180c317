"""While the agent has the GIL to itself, and afterwards, the switch interval is the program's."""

import sys
import threading
import time

import pytest
from support.spools import bare_spool

from tfprobe.agent.alone import alone, watch_switch_interval
from tfprobe.agent.hooks import unwatch


@pytest.fixture(autouse=True)
def watched(tmp_path):
    before, spool = sys.getswitchinterval(), bare_spool(tmp_path)
    watch_switch_interval(spool)
    yield spool
    unwatch(spool)
    sys.setswitchinterval(before)


@pytest.mark.parametrize("interval", [5.5e-6, 0.005, 2.5])
def test_the_program_reads_its_own_interval_throughout(watched, interval):
    sys.setswitchinterval(interval)
    own = sys.getswitchinterval()
    with alone():
        assert sys.getswitchinterval() == own
    unwatch(watched)
    assert sys.getswitchinterval() == own


def test_an_interval_that_the_program_sets_meanwhile_stays(watched):
    with alone():
        sys.setswitchinterval(0.25)
    unwatch(watched)
    assert sys.getswitchinterval() == 0.25


def test_two_that_overlap_leave_the_programs_interval(watched):
    own, first, second = sys.getswitchinterval(), alone(), alone()
    first.__enter__(), second.__enter__()
    first.__exit__(None, None, None), second.__exit__(None, None, None)
    unwatch(watched)
    assert sys.getswitchinterval() == own


def test_a_busy_thread_waits():
    turns, has_ended = [0], threading.Event()

    def count():
        while not has_ended.is_set():
            turns[0] += 1

    thread = threading.Thread(target=count)
    thread.start()
    try:
        with alone():
            before, end = turns[0], time.monotonic() + 0.05
            while time.monotonic() < end:
                pass
            after = turns[0]
    finally:
        has_ended.set()
        thread.join()
    assert after == before > 0

"""What the program writes to stderr during a call to the profiler comes out, once."""

import ctypes
import dis
import itertools
import sys

from tfprobe.agent.home import AGENT_FOLDER
from tfprobe.agent.windows.quiet import quietly

libc = ctypes.CDLL(None)


def write(line):
    libc.fputs(line, ctypes.c_void_p.in_dll(libc, "stderr"))


def is_interrupted(folder, nth):
    """At that line of the agent's after the write."""
    written, lines = [], itertools.count()

    def tracer(frame, event, _):
        is_agents = event == "line" and frame.f_code.co_filename.startswith(AGENT_FOLDER)
        # Nothing can raise at the no-op of a `try:`.
        if written and is_agents and frame.f_code.co_code[frame.f_lasti] != dis.opmap["NOP"] and next(lines) == nth:
            raise KeyboardInterrupt
        return tracer

    before = sys.gettrace()
    sys.settrace(tracer)
    try:
        quietly(str(folder), lambda: written.append(write(b"during\n")))
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


def test_wherever_an_interruption_lands(tmp_path, capfd):
    for nth in itertools.count():
        was_interrupted = is_interrupted(tmp_path, nth)
        write(b"after\n")
        assert (capfd.readouterr().err, list(tmp_path.iterdir())) == ("during\nafter\n", []), nth
        if not was_interrupted:
            break
    assert nth > 10

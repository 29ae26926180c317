"""The thread that samples a program from outside."""

import contextlib
import threading
import time
from collections.abc import Iterator

import psutil

from tfprobe.agent.spool import SECOND, Spool, describe
from tfprobe.capture.gpus import GpuSampler
from tfprobe.capture.host import HostSampler
from tfprobe.capture.memory_kills import MemoryKills
from tfprobe.capture.stacks import StackSampler
from tfprobe.capture.strays import Strays

# Samples come 10 times a second at first, so that a short run has enough, and slow to one a second.
MIN_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.1, 1.0
SAMPLES_BEFORE_SLOWING = 300
MAX_SAMPLING_DUTY = 0.03


@contextlib.contextmanager
def sampling(spool: Spool, pid: int, cores: set[int]) -> Iterator[MemoryKills]:
    ended, kills = threading.Event(), MemoryKills(spool, pid)
    thread = threading.Thread(target=_sample, args=(spool, pid, cores, kills, ended))
    thread.start()
    try:
        yield kills
    finally:
        ended.set()
        thread.join()


def _sample(spool: Spool, pid: int, cores: set[int], kills: MemoryKills, ended: threading.Event) -> None:
    stacks, began_ns = StackSampler(spool, pid), spool.now()
    try:
        host, gpus, strays = HostSampler(spool, pid, cores), GpuSampler(spool), Strays(spool)
        pause = MIN_PAUSE_SECONDS
        while not ended.wait(pause) and spool.working:
            host_seconds, cpu_before = host.sample(), time.thread_time()
            kills.check(host.resident_bytes, host.cgroups)
            if spool.options["has_agent"]:
                strays.check(host.cpu_ns)
            gpus.sample(set(host.resident_bytes))
            stacks.keep_running()
            spool.flush()
            by_age = (spool.now() - began_ns) / SECOND / SAMPLES_BEFORE_SLOWING
            by_cost = (host_seconds + time.thread_time() - cpu_before) / MAX_SAMPLING_DUTY
            pause = min(max(MIN_PAUSE_SECONDS, by_age, by_cost), MAX_PAUSE_SECONDS)
    except psutil.NoSuchProcess:
        pass
    except Exception as error:
        spool.notice("host samples", describe(error))
    finally:
        with contextlib.suppress(OSError):
            stacks.stop()
        kills.check_at_end()
        spool.flush()

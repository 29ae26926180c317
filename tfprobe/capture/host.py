"""Samples the program's process tree, and the cores and memory open to it, from outside."""

import contextlib
import os
import time
from dataclasses import dataclass
from typing import Any

import psutil

from tfprobe.agent.cadence import PSS
from tfprobe.agent.memory.sampler import status_bytes
from tfprobe.agent.spool import SECOND, Spool
from tfprobe.capture.brief_children import Account, BriefChildren
from tfprobe.capture.limits import Cgroups
from tfprobe.capture.threads import ProcessTimeSampler, ThreadSampler

_BRIEF = {"tid": 0, "name": "brief children", "wait_ns": 0, "voluntary_switches": 0, "involuntary_switches": 0}


def allowed_cores(pid: int) -> set[int]:
    return os.sched_getaffinity(pid) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def cpu_model() -> str | None:
    with contextlib.suppress(OSError), open("/proc/cpuinfo", errors="replace") as facts:
        return next((line.partition(":")[2].strip() for line in facts if line.startswith("model name")), None)
    return None


def usable_cores(cores: set[int], cgroups: Cgroups) -> float:
    return min(len(cores), cgroups.cpu_quota_cores() or len(cores))


def free_bytes(cgroups: Cgroups) -> int:
    return min(room for room in (psutil.virtual_memory().available, cgroups.available_bytes()) if room is not None)


def is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _newest_pid() -> int:
    with contextlib.suppress(OSError), open("/proc/loadavg", "rb", buffering=0) as load:
        return int(load.read().split()[-1])
    return 0


@dataclass
class _Member:
    process: psutil.Process
    threads: ThreadSampler | ProcessTimeSampler
    parent_pid: int
    cpu_ns: int = 0
    ended_children_ns: int = 0
    # When its PSS was last read, and what that took.
    pss_ns: int = 0
    pss_cost_ns: int = 0

    def read_changes(self) -> tuple[list[dict[str, Any]], set[int]]:
        times = self.process.cpu_times()
        self.ended_children_ns = round((times.children_user + times.children_system) * SECOND)
        return self.threads.read_changes()


class HostSampler:
    def __init__(self, spool: Spool, root_pid: int, cores: set[int]) -> None:
        self._spool = spool
        self._launch_cores = cores
        self._members: dict[int, _Member] = {}
        self._last_pid = 0
        self._root = psutil.Process(root_pid)
        self._last_ns, self._last_idle_seconds = spool.now(), self._idle_seconds()
        self.cgroups = Cgroups.of(root_pid)
        self._last_throttling = self.cgroups.throttling()
        self._has_thread_stats = os.path.exists("/proc/self/schedstat")
        if not self._has_thread_stats:
            spool.notice("run-queue waits", "this system has no /proc/PID/schedstat")
        self._find_new_members()
        # What a process did before it was watched belongs to no interval.
        for member in self._members.values():
            with contextlib.suppress(psutil.Error, OSError):
                member.read_changes()
        self._brief_children = BriefChildren(self._accounts())

    @property
    def cpu_ns(self) -> dict[int, int]:
        return {pid: member.cpu_ns for pid, member in self._members.items()}

    def resident_bytes(self) -> dict[int, int]:
        sizes: dict[int, int] = {}
        for pid, member in self._members.items():
            with contextlib.suppress(psutil.Error):
                sizes[pid] = member.process.memory_info().rss
        return {pid: size for pid, size in sizes.items() if size}

    def sample_memory(self, news_ns: int) -> None:
        now = self._spool.now()
        for member in self._members.values():
            with contextlib.suppress(psutil.Error, FileNotFoundError, ProcessLookupError):
                self._sample_memory(member, now, news_ns)

    def sample_threads(self) -> None:
        self._find_new_members()
        start_ns, end_ns, idle_seconds = self._last_ns, self._spool.now(), self._idle_seconds()
        cores: set[int] = set()
        cpu_ns = {self._root.pid: 0}
        for pid, member in list(self._members.items()):
            try:
                changes, process_cores = member.read_changes()
                for change in changes:
                    self._spool.add("thread_samples", pid=pid, start_ns=start_ns, end_ns=end_ns, **change)
                cpu_ns[pid] = sum(change["cpu_ns"] for change in changes)
                member.cpu_ns += cpu_ns[pid]
                cores |= process_cores
            except (psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
                del self._members[pid]
            except (psutil.AccessDenied, PermissionError):
                self._spool.notice("samples of some processes", "permission to read them was denied")
        idle_ns = round((idle_seconds - self._last_idle_seconds) * SECOND)
        unexplained_ns = len(self._launch_cores) * (end_ns - start_ns) - idle_ns - sum(cpu_ns.values())
        for pid, brief_ns in self._brief_children.since_last(self._accounts(), unexplained_ns):
            self._spool.add("thread_samples", pid=pid, start_ns=start_ns, end_ns=end_ns, cpu_ns=brief_ns, **_BRIEF)
        # The command may have moved the real work into a cgroup of its own.
        cgroups = self.cgroups = Cgroups.of(max(cpu_ns, key=cpu_ns.__getitem__))
        throttling = cgroups.throttling()
        periods, throttled = (new - old for new, old in zip(throttling, self._last_throttling, strict=True))
        self._spool.add(
            "host_samples",
            start_ns=start_ns,
            end_ns=end_ns,
            usable_cores=float(usable_cores(cores, cgroups)) if cores else None,
            idle_cores=idle_ns / (end_ns - start_ns),
            throttled_share=throttled / periods if periods > 0 else None,
            available_bytes=free_bytes(cgroups),
        )
        self._last_ns, self._last_idle_seconds, self._last_throttling = end_ns, idle_seconds, throttling

    def _accounts(self) -> dict[int, Account]:
        return {pid: Account(one.parent_pid, one.cpu_ns, one.ended_children_ns) for pid, one in self._members.items()}

    def _find_new_members(self) -> None:
        # Looking takes over a millisecond, and there is nothing to find unless some process or thread has begun.
        last_pid, self._last_pid = self._last_pid, _newest_pid()
        if last_pid == self._last_pid >= self._root.pid:
            return
        with contextlib.suppress(psutil.Error):
            tree = (self._root, *self._root.children(recursive=True))
            # tfprobe can itself be a descendant of what it watches.
            own = {os.getpid()}
            if os.getpid() in (process.pid for process in tree):
                own.update(helper.pid for helper in psutil.Process().children(recursive=True))
            for process in tree:
                if process.pid not in self._members and process.pid not in own:
                    self._admit(process)

    def _admit(self, process: psutil.Process) -> None:
        with contextlib.suppress(psutil.Error):
            parent_pid, now = process.ppid(), self._spool.now()
            self._spool.add("processes", pid=process.pid, parent_pid=parent_pid, name=process.name(), start_ns=now)
            threads = ThreadSampler(self._spool, process.pid) if self._has_thread_stats else ProcessTimeSampler(process)
            self._members[process.pid] = _Member(process, threads, parent_pid)

    def _sample_memory(self, member: _Member, now: int, news_ns: int) -> None:
        memory, pss_bytes = member.process.memory_info(), None
        if not memory.rss:
            return
        if now - member.pss_ns >= max(SECOND, PSS.affordable_ns(self._spool, news_ns, member.pss_cost_ns)):
            cpu_before = time.thread_time_ns()
            with contextlib.suppress(psutil.AccessDenied):
                pss_bytes = getattr(member.process.memory_full_info(), "pss", None)
            member.pss_ns, member.pss_cost_ns = now, time.thread_time_ns() - cpu_before
        self._spool.add(
            "process_samples",
            pid=member.process.pid,
            time_ns=now,
            rss_bytes=memory.rss,
            shared_bytes=getattr(memory, "shared", None),
            reserved_bytes=getattr(memory, "data", None),
            pss_bytes=pss_bytes,
            peak_bytes=status_bytes(b"VmHWM:", member.process.pid) or None,
        )

    def _idle_seconds(self) -> float:
        per_core = enumerate(psutil.cpu_times(percpu=True))
        return sum(times.idle + getattr(times, "iowait", 0) for core, times in per_core if core in self._launch_cores)

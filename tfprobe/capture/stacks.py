"""Drives py-spy. It writes only when it ends and keeps no times, so it runs in chunks."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import psutil

from tfprobe.agent.cadence import Cadence, is_settled
from tfprobe.agent.home import AGENT_FOLDER
from tfprobe.agent.spool import SECOND, Spool, describe
from tfprobe.agent.user_code import AGENT_FILE, installed_elsewhere, is_user_file
from tfprobe.store.run import WALL_STACKS_PREFIX

STACKS = Cadence(0.05, 1, 70)
# A py-spy whose tfprobe was killed ends with its chunk.
MIN_CHUNK_SECONDS, MAX_CHUNK_SECONDS = 2, 30
MAX_RETRY_SECONDS = 60


class _PySpy:
    """One chunk. Its files have no names, since they hold command lines, and so perhaps secrets."""

    def __init__(self, command: list[str], folder: str) -> None:
        self._output, self._log = (tempfile.TemporaryFile(dir=folder) for _ in range(2))  # noqa: SIM115
        self.process = subprocess.Popen(
            [*command, "--output", "/dev/stdin"],
            stdin=self._output,
            stdout=subprocess.DEVNULL,
            stderr=self._log,
            # Keeps Ctrl-C, which is meant for the program, away from it.
            start_new_session=True,
        )
        self.cpu_seconds = 0.0

    def has_ended(self) -> bool:
        # Its times can be read only until it is waited for.
        with contextlib.suppress(psutil.Error):
            self.cpu_seconds = sum(psutil.Process(self.process.pid).cpu_times()[:2])
        return self.process.poll() is not None

    def end(self) -> tuple[bytes, str]:
        """Its output, and its first complaint."""
        self.process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
        try:
            self.process.wait(timeout=2)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        with self._output as output, self._log as log:
            output.seek(0)
            log.seek(0)
            return output.read(), log.readline().decode(errors="replace").strip()


class StackSampler:
    # Of every py-spy that this process has run.
    cpu_seconds = 0.0

    def __init__(self, spool: Spool, root_pid: int, by_wall_clock: bool = False) -> None:
        """By the wall clock, waiting threads are sampled too."""
        self._spool, self._root_pid, self._by_wall_clock = spool, root_pid, by_wall_clock
        self._program = shutil.which("py-spy", path=sysconfig.get_path("scripts")) or shutil.which("py-spy")
        self._failure = "the program ended before py-spy could attach" if self._program else "py-spy is not installed"
        self._began_ns = self._chunk_start_ns = self._retry_ns = spool.now()
        self._has_stacks, self._rate_hz, self._follows_children = False, 0, True
        self._running: _PySpy | None = None

    def keep_running(self, news_ns: int, has_children: bool) -> None:
        try:
            self._renew_chunk(news_ns, has_children)
        except OSError as error:
            # As when there is no memory left to start it, just when the other samples matter most.
            self._failed(describe(error))

    def _renew_chunk(self, news_ns: int, has_children: bool) -> None:
        pause_ns = STACKS.pause_ns(self._spool, news_ns)
        rate_hz = max(round(SECOND / pause_ns), 1)
        # Something new has begun, and a slow chunk would show little of it.
        misses_news = rate_hz >= 2 * self._rate_hz or (has_children and not self._follows_children)
        if self._running and (self._running.has_ended() or misses_news):
            self._end_chunk(self._running)
        now = self._spool.now()
        if self._running or not self._program or now < self._retry_ns:
            return
        self._chunk_start_ns, self._rate_hz = now, rate_hz
        # Attaching costs as much as 15 samples.
        seconds = max((now - news_ns) // (3 * SECOND), MIN_CHUNK_SECONDS)
        seconds = MAX_CHUNK_SECONDS if is_settled(self._spool, news_ns) else seconds
        # py-spy takes at least a sample a second, so the chunks themselves are spaced out beyond that.
        self._retry_ns = now + seconds * pause_ns if pause_ns > SECOND else now
        options = f"--pid {self._root_pid} --rate {rate_hz} --duration {seconds} --format speedscope"
        # Children cost py-spy more than samples do: it looks for them among all processes, ten times a second.
        self._follows_children = has_children or 2 * rate_hz * STACKS.shortest_seconds > 1
        flags = "--nonblocking --full-filenames" + " --subprocesses" * self._follows_children
        flags += " --idle" * self._by_wall_clock
        self._running = _PySpy([self._program, "record", *options.split(), *flags.split()], self._spool.folder)

    def stop(self) -> None:
        if self._running:
            self._end_chunk(self._running)
        if not self._has_stacks:
            self._spool.notice("stacks by the wall clock" if self._by_wall_clock else "Python stacks", self._failure)

    def _end_chunk(self, running: _PySpy) -> None:
        self._running = None
        output, complaint = running.end()
        StackSampler.cpu_seconds += running.cpu_seconds
        if output:
            self._has_stacks = True
            self._save(output)
        elif running.process.returncode > 0:
            self._failed(complaint)

    def _failed(self, cause: str) -> None:
        now, self._failure = self._spool.now(), f"py-spy: {cause}"
        self._retry_ns = now + min(now - self._began_ns, MAX_RETRY_SECONDS * SECOND)

    def _save(self, output: bytes) -> None:
        end_ns = self._spool.now()
        name = f"{WALL_STACKS_PREFIX if self._by_wall_clock else 'stacks-'}{self._chunk_start_ns}.json"
        try:
            Path(self._spool.folder, name).write_text(self._only_code(output))
        except ValueError:
            self._spool.notice("some Python stacks", "py-spy was cut short")
        else:
            self._spool.add("stack_chunks", name=name, start_ns=self._chunk_start_ns, end_ns=end_ns)

    def _only_code(self, output: bytes) -> str:
        document = json.loads(output)
        for frame in document["shared"]["frames"]:
            if not frame["file"]:
                # py-spy's own frames hold the command lines.
                frame["name"] = ""
            elif os.path.normpath(frame["file"]).startswith(AGENT_FOLDER):
                frame["file"] = AGENT_FILE
            elif folder := installed_elsewhere(frame["file"]):
                frame["installed_in"] = folder
            elif frame["file"].isprintable() and is_user_file(frame["file"], None):
                self._spool.keep_source(os.path.normpath(frame["file"]))
        if not self._follows_children:
            for profile in document["profiles"]:
                profile["name"] = f"Process {self._root_pid} {profile['name']}"
        return json.dumps(document, separators=(",", ":"))

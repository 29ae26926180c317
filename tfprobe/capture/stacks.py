"""Drives py-spy. It writes only when it ends and keeps no times, so it runs in chunks."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sysconfig
from pathlib import Path

from tfprobe.agent import libc
from tfprobe.agent.cadence import Cadence
from tfprobe.agent.spool import SECOND, Spool, describe
from tfprobe.agent.user_code import AGENT_FILE, AGENT_FOLDER, is_user_file

STACKS = Cadence(0.05, 0.25, 100)
MIN_CHUNK_SECONDS, MAX_CHUNK_SECONDS = 2, 30
MAX_RETRY_SECONDS = 60


class StackSampler:
    def __init__(self, spool: Spool, root_pid: int) -> None:
        self._spool, self._root_pid = spool, root_pid
        self._program = shutil.which("py-spy", path=sysconfig.get_path("scripts")) or shutil.which("py-spy")
        self._failure = "the program ended before py-spy could attach" if self._program else "py-spy is not installed"
        self._began_ns = self._chunk_start_ns = self._retry_ns = spool.now()
        self._has_stacks, self._rate_hz = False, 0
        self._running: subprocess.Popen[bytes] | None = None

    def keep_running(self, news_ns: int) -> None:
        try:
            self._renew_chunk(news_ns)
        except OSError as error:
            # As when there is no memory left to start it, just when the other samples matter most.
            self._failed(describe(error))

    def _renew_chunk(self, news_ns: int) -> None:
        pause_ns = STACKS.pause_ns(self._spool, news_ns)
        rate_hz = max(round(SECOND / pause_ns), 1)
        # Something new has begun, and a slow chunk would show little of it.
        if self._running and (rate_hz >= 2 * self._rate_hz or self._running.poll() is not None):
            self._end_chunk(self._running)
        now = self._spool.now()
        if self._running or not self._program or now < self._retry_ns:
            return
        self._chunk_start_ns, self._rate_hz = now, rate_hz
        seconds = min(max((now - news_ns) // (4 * SECOND), MIN_CHUNK_SECONDS), MAX_CHUNK_SECONDS)
        # py-spy takes at least a sample a second, so the chunks themselves are spaced out beyond that.
        self._retry_ns = now + seconds * pause_ns if pause_ns > SECOND else now
        options = f"--pid {self._root_pid} --rate {rate_hz} --duration {seconds} --format speedscope"
        flags = "--subprocesses --nonblocking --full-filenames"
        with open(self._path("log"), "wb") as log:
            # Its own session keeps Ctrl-C, which is meant for the program, away from it.
            self._running = subprocess.Popen(
                [self._program, "record", *options.split(), *flags.split(), "--output", self._path("json")],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
                preexec_fn=libc.die_with_parent if os.name == "posix" else None,
            )

    def stop(self) -> None:
        if self._running:
            self._end_chunk(self._running)
        if not self._has_stacks:
            self._spool.notice("Python stacks", self._failure)

    def _end_chunk(self, running: subprocess.Popen[bytes]) -> None:
        running.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
        try:
            running.wait(timeout=2)
        except subprocess.TimeoutExpired:
            running.kill()
            running.wait()
        self._collect(running)

    def _path(self, extension: str) -> str:
        return os.path.join(self._spool.folder, f"stacks-{self._chunk_start_ns}.{extension}")

    def _collect(self, ended: subprocess.Popen[bytes]) -> None:
        self._running, now = None, self._spool.now()
        if os.path.exists(self._path("json")):
            self._has_stacks = True
            with contextlib.suppress(ValueError):
                self._keep_only_code(Path(self._path("json")))
            name = os.path.basename(self._path("json"))
            self._spool.add("stack_chunks", name=name, start_ns=self._chunk_start_ns, end_ns=now)
        elif ended.returncode > 0:
            with open(self._path("log"), errors="replace") as log:
                self._failed(log.readline().strip())
        os.unlink(self._path("log"))

    def _failed(self, cause: str) -> None:
        now, self._failure = self._spool.now(), f"py-spy: {cause}"
        self._retry_ns = now + min(now - self._began_ns, MAX_RETRY_SECONDS * SECOND)

    def _keep_only_code(self, chunk: Path) -> None:
        document = json.loads(chunk.read_bytes())
        for frame in document["shared"]["frames"]:
            if not frame["file"]:
                # py-spy's own frames hold command lines, and so perhaps secrets.
                frame["name"] = ""
            elif os.path.normpath(frame["file"]).startswith(AGENT_FOLDER):
                frame["file"] = AGENT_FILE
            elif frame["file"].isprintable() and is_user_file(frame["file"], None):
                self._spool.keep_source(os.path.normpath(frame["file"]))
        chunk.write_text(json.dumps(document, separators=(",", ":")))

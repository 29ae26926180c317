"""One chunk of py-spy's speedscope output to rows of python_stacks."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tfprobe.agent.user_code import AGENT_FILE, is_user_file
from tfprobe.ingest.source import Sources

DEFAULT_INTERVAL_MS = 50
MAX_LINE = 100_000
_THREAD = re.compile(r'Process (\d+) Thread (\w+)(?: "(.*)")?', re.DOTALL)
# The same few files fill every stack.
_normal_path, _is_user_file = lru_cache(4096)(os.path.normpath), lru_cache(4096)(is_user_file)


class _Frame(msgspec.Struct):
    name: str
    file: str | None
    line: int | None
    # Added by the supervisor.
    installed_in: str | None = None


class _Shared(msgspec.Struct):
    frames: list[_Frame]


class _Profile(msgspec.Struct):
    name: str
    samples: list[tuple[int, ...]]
    # Seconds per sample.
    weights: list[Annotated[float, msgspec.Meta(ge=0, le=3600)]] = []


class _Chunk(msgspec.Struct):
    shared: _Shared
    profiles: list[_Profile]


def _decoded(text: bytes) -> _Chunk:
    try:
        return msgspec.json.decode(text, type=_Chunk)
    except msgspec.DecodeError:
        # Slower, but it takes the lone surrogates of a torn name.
        return msgspec.convert(json.loads(text), _Chunk)


def read_stacks(file: Path, main_files: Mapping[int, str], sources: Sources) -> Iterator[dict[str, Any]]:
    document = _decoded(file.read_bytes())
    frames: list[dict[str, Any]] = [
        {"function": frame.name, "file": frame.file and _normal_path(frame.file), "line": frame.line}
        for frame in document.shared.frames
    ]
    folders = {own["file"]: frame.installed_in for own, frame in zip(frames, document.shared.frames, strict=True)}
    # Reading a running process can catch a frame half written, and give any bytes for its names and its line.
    torn = [
        frame
        for frame in frames
        if not f"{frame['file']}{frame['function']}".isprintable() or not 0 <= (frame["line"] or 0) <= MAX_LINE
    ]
    for profile in document.profiles:
        thread = _THREAD.match(profile.name)
        if not thread:
            continue
        pid = int(thread[1])
        main_file = main_files.get(pid)
        for indices, samples in Counter(profile.samples).items():
            # Frames with no file are py-spy's own, and hold command lines.
            stack = [frames[index] for index in indices if frames[index]["file"]]
            if not stack or stack[0]["file"] == AGENT_FILE or any(frame in stack for frame in torn):
                continue
            stack = [frame for frame in stack if frame["file"] != AGENT_FILE]
            own = [frame for frame in stack if _is_user_file(frame["file"], main_file, folders[frame["file"]])]
            producers = (sources.producer_at(frame["file"], frame["function"], frame["line"] or 0) for frame in own)
            yield {
                "pid": pid,
                "tid": int(thread[2]) if thread[2].isdigit() else None,
                "thread": thread[3] or None,
                "samples": samples,
                "interval_ms": round(1000 * profile.weights[0]) if profile.weights else DEFAULT_INTERVAL_MS,
                "frames": stack,
                "file": own[-1]["file"] if own else None,
                "line": own[-1]["line"] if own else None,
                "producer": next(filter(None, producers), None),
            }

"""The head of the terminal report: what ran, for how long, and how it ended."""

import contextlib
import signal
from collections.abc import Iterator, Sequence

from tfprobe.store.manifest import Manifest

_PACKAGES = {"tensorflow": "TensorFlow", "keras": "Keras", "tf_keras": "tf_keras"}
_ENDINGS = {
    "exited": "until it ended",
    "duration": "stopped by --duration",
    "left": "",
    "lost": "recovered: tfprobe was killed",
    "unknown": "so far: the run is still going, or tfprobe was killed elsewhere",
}


def summary(manifests: Sequence[Manifest]) -> Iterator[str]:
    yield from dict.fromkeys(filter(None, map(versions, manifests)))
    for manifest in manifests:
        if manifest.machine:
            worker = f"rank {manifest.rank} on {manifest.machine.host}: " if manifest.rank is not None else ""
            seconds, cores = ((manifest.end_ns or 0) - manifest.start_ns) / 1e9, manifest.machine.usable_cores
            facts = [f"{worker}{seconds:.1f} s on {cores:g} usable core{'s' * (cores != 1)}", *_ending(manifest)]
            yield ", ".join(filter(None, facts))
    if any(manifest.scalene for manifest in manifests):
        yield "Scalene slowed this run's Python, which can hide or inflate a fault. Judge speed on a run without it."


def versions(manifest: Manifest) -> str | None:
    python, packages = manifest.settings.get("python"), manifest.settings.get("package", {})
    if not python:
        return None
    named = [f"{label} {packages[name]}" for name, label in _PACKAGES.items() if name in packages]
    return f"Python {python.get('version')} ({python.get('executable')}), {', '.join(named) or 'no TensorFlow'}"


def _ending(manifest: Manifest) -> Iterator[str]:
    status = manifest.exit_status
    if manifest.ending and (status is None or manifest.ending != "exited"):
        yield _ENDINGS[manifest.ending]
    if status is not None:
        cause = ""
        with contextlib.suppress(ValueError):
            cause = f" ({signal.Signals(status - 128).name})"
        yield f"exit status {status}{cause}"

"""What a trace of a test model captured, and how to get what it did not."""

from typing import NamedTuple

from tfprobe.analysis.database import open_runs
from tfprobe.store.run import Run

_TENSORFLOW = "Give --python the Python that you train with. It needs Python 3.9 and TensorFlow 2.12, or later."
_PTRACE = (
    "This needs permission to read the program's memory (ptrace): kernel.yama.ptrace_scope at most 1, and in Docker "
    "--cap-add SYS_PTRACE. For attach it needs ptrace_scope 0, or root."
)
# A query that has rows if the signal was captured, and the advice for when it has none.
_SIGNALS = {
    "steps": ("FROM steps", _TENSORFLOW),
    "op windows": ("FROM ops", _TENSORFLOW),
    "op placements": ("FROM graph_ops", _TENSORFLOW),
    "Keras layers": ("FROM rnn_layers", _TENSORFLOW),
    "input pipelines": ("FROM dataset_stages", _TENSORFLOW),
    "CPU time and memory": ("FROM thread_samples, process_samples", "psutil must be able to read the program."),
    "run-queue waits": (
        "FROM thread_samples WHERE wait_ns IS NOT NULL",
        "oversubscription needs Linux's /proc/PID/schedstat, which sandboxes such as gVisor lack.",
    ),
    "thread pools": ("FROM thread_owners", _PTRACE),
    "Python stacks": ("FROM python_stacks", f"They come from py-spy. {_PTRACE}"),
    "live heap": ("FROM heap_samples", "This needs TensorFlow, and glibc 2.33 or later. Leaks still show in RSS."),
    "allocator statistics": (
        "FROM allocator_samples",
        "On a CPU, TensorFlow keeps them only with TF_ENABLE_ONEDNN_OPTS=1. Leaks still show in RSS.",
    ),
    "GPU predictions": (
        "FROM graph_ops WHERE has_gpu_kernel",
        "cpu-fallback predicts from the GPU kernels that a build lists. On Linux the wheel `tensorflow` has them, "
        "even with no GPU.",
    ),
    "GPU samples": ("FROM gpu_samples", "This needs an NVIDIA GPU and its driver; in Docker, --gpus all."),
    "GPU kernel times": (
        "FROM kernels",
        "This needs a GPU that TensorFlow sees, and CUPTI, which pip install 'tensorflow[and-cuda]' brings. A user "
        "other than root may also need the driver option NVreg_RestrictProfilingToAdminUsers=0.",
    ),
}


class Ability(NamedTuple):
    signal: str
    # None if it was captured.
    advice: str | None


def abilities(run: Run, has_scalene: bool) -> list[Ability]:
    with open_runs([run]) as database:
        missing = {signal for signal, (query, _) in _SIGNALS.items() if not database.rows(f"{query} LIMIT 1")}
    advice = {signal: _SIGNALS[signal][1] for signal in missing}
    if "steps" in missing and "tensorflow" not in run.manifest().settings.get("package", {}):
        advice |= dict.fromkeys(missing & {"thread pools", "allocator statistics", "GPU predictions"}, _TENSORFLOW)
    scalene = Ability("--scalene", None if has_scalene else "Run pip install 'scalene>=2' with that Python.")
    return [*(Ability(signal, advice.get(signal)) for signal in _SIGNALS), scalene]

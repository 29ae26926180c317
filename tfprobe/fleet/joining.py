"""Copies the runs of a job's workers into one job's folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from tfprobe.errors import TfprobeError
from tfprobe.ingest.opening import open_run
from tfprobe.store.manifest import Manifest
from tfprobe.store.run import Run


def join(paths: Sequence[Path], folder: Path) -> int:
    """Returns the number of workers."""
    parts: dict[int, Run] = {}
    names: dict[int, str] = {}
    for run in dict.fromkeys(map(open_run, paths)):
        for part in run.parts:
            rank = part.manifest().rank
            if rank is None:
                raise TfprobeError(
                    f"{run.name} is no worker of a job: no TF_CONFIG, Slurm or MPI variable gave it a rank"
                )
            if rank in parts:
                raise TfprobeError(f"{names[rank]} and {run.name} both hold rank {rank}; name the runs of one launch")
            parts[rank], names[rank] = part, run.name
    jobs = {part.manifest().job: names[rank] for rank, part in parts.items()}
    if len(jobs) > 1:
        raise TfprobeError(
            f"{' and '.join(list(jobs.values())[:2])} belong to different jobs; name the runs of one launch"
        )
    for rank, part in parts.items():
        shutil.copytree(part.path, folder / f"rank-{rank}", symlinks=True)
    Run(folder).write_manifest(Manifest(source="job", job=next(iter(jobs))))
    return len(parts)

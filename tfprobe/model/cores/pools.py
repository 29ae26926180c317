"""The program's threads by pool."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfprobe.model.base.columns import Flags
from tfprobe.model.base.inputs import Part, Track
from tfprobe.model.base.rows import Piece, Row, table
from tfprobe.model.base.sums import group_by
from tfprobe.model.cores.cores import steady_sections, steady_ticks
from tfprobe.model.cores.ticks import ticks_of
from tfprobe.store.schema import BRIEF_CHILDREN_TID


class Pool(Row):
    """The program's threads by pool, over the steady intervals of cores."""

    pool: str  # TensorFlow (with tf.data and XLA), Python, OpenMP, OpenBLAS or other
    processes: int  # Processes that have it
    threads: int  # Its threads that ran
    busy_cores: float  # Its threads on a core, on average
    waiting_cores: float  # Its threads runnable but waiting for a core, on average
    switches_per_second: float  # Its context switches


class SectionPool(Row):
    """As thread_pools, for each section of the main process apart."""

    section: int  # As in core_use
    pool: str  # As in thread_pools
    threads: int  # Its threads that ran
    busy_cores: float  # Its threads on a core, on average
    waiting_cores: float  # Its threads runnable but waiting for a core, on average
    switches_per_second: float  # Its context switches
    is_native: bool  # Whether it is OpenMP's or a BLAS library's, whose threads spin while they wait for work


@table(Pool, keys="host rank")
def thread_pools(track: Track) -> Iterator[Piece]:
    if steady_sections(track) and (launch := track.part.launch):
        pools = _pools(track.part, steady_ticks(track.part))
        columns = {name: [getattr(pool, name) for pool in pools] for name in Pool.__struct_fields__}
        yield columns | {"rank": [launch.rank] * len(pools)}


@table(SectionPool, keys="host track")
def pool_use(track: Track) -> Iterator[SectionPool]:
    for section, is_own in steady_sections(track).items():
        # Intel's OpenMP threads spin for so long that they may never be seen asleep, and so have no owner.
        has_intel_openmp = any(row.name == "libiomp5" for row in track.part.rows("settings"))
        for one in _pools(track.part, is_own):
            is_native = one.pool in ("OpenMP", "OpenBLAS") or (one.pool == "other" and has_intel_openmp)
            use = (one.threads, one.busy_cores, one.waiting_cores, one.switches_per_second)
            yield SectionPool(section, one.pool, *use, is_native)


def _pools(part: Part, in_ticks: Flags) -> list[Pool]:
    ticks = ticks_of(part)
    samples, length_ns = ticks.threads.take(in_ticks[ticks.places]), ticks.length_ns[in_ticks].sum()
    codes, threads = samples.distinct("pid", "tid", "name")
    owners = {(row.pid, row.tid): row.owner for row in part.rows("thread_owners")}
    switches = samples.ints("voluntary_switches") + samples.ints("involuntary_switches")
    counts = (samples.ints("cpu_ns"), samples.ints("wait_ns"), 1e9 * switches)
    rates = [np.bincount(codes, count) / length_ns for count in counts]
    own_codes = (code for code, one in enumerate(threads) if one.name != "tfprobe" and one.tid != BRIEF_CHILDREN_TID)
    pools = []
    for pool, own in group_by(own_codes, lambda code: _pool_of(threads[code], owners)).items():
        pids, tids = {threads[code].pid for code in own}, {threads[code].tid for code in own}
        pools.append(Pool(pool, len(pids), len(tids), *(float(rate[own].sum()) for rate in rates)))
    return sorted(pools, key=lambda pool: -pool.busy_cores - pool.waiting_cores)


def _pool_of(thread: Any, owners: dict[tuple[int, int], str]) -> str:
    if thread.tid == thread.pid:
        return "Python"
    return "TensorFlow" if (thread.name or "").startswith("tf_") else owners.get((thread.pid, thread.tid)) or "other"

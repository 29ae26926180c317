"""Workers that the launcher's variables did not show: the script set TF_CONFIG itself, or started them."""

import msgspec
import pyarrow as pa

from tfprobe.ingest.spool import SpoolReader
from tfprobe.store.manifest import Manifest


def with_own_workers(manifest: Manifest, spool: SpoolReader) -> tuple[Manifest, dict[int | None, int]]:
    """A lone worker gives the run its rank. Where there are several, each process gets its own."""
    if manifest.workers:
        return manifest, {}
    facts: dict[int | None, dict[str, str]] = {}
    for pid, columns in spool.columns("settings"):
        for row in pa.table(columns).to_pylist():
            if row.get("kind") == "worker" and row.get("value"):
                facts.setdefault(pid, {})[row.get("name")] = row["value"]
    ranks = {pid: int(own["rank"]) for pid, own in facts.items() if own.get("rank", "").isdecimal()}
    if not ranks:
        return manifest, {}
    first = facts[next(iter(ranks))]
    workers = int(first["workers"]) if first.get("workers", "").isdecimal() else None
    if len(set(ranks.values())) > 1:
        return msgspec.structs.replace(manifest, rank=None, workers=workers), ranks
    return msgspec.structs.replace(manifest, job=first.get("job"), rank=int(first["rank"]), workers=workers), {}

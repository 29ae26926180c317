"""A spool with no supervisor."""

import json
import time
from collections import Counter

from tfprobe.agent.spool import SECOND, SWITCH, Spool
from tfprobe.capture import disk


def bare_spool(folder, age_seconds=0, cap_bytes=disk.DEFAULT_CAP_BYTES, **budget):
    began_ns = time.monotonic_ns() - age_seconds * SECOND
    (folder / SWITCH).write_text(
        json.dumps({"clock_offset_ns": 0, "trial": None, "began_ns": began_ns, "max_disk_bytes": cap_bytes})
    )
    disk.publish(str(folder), disk.budget(Counter(), 0, cap_bytes) | budget)
    return Spool(str(folder))

"""How often to sample. A young loop needs many samples for a verdict, and an old one has had them."""

from __future__ import annotations

from typing import NamedTuple

from .spool import SECOND, Spool

# Grows by a byte whenever a process or a loop begins, or a process with TensorFlow ends.
NEWS_MARK = "news"


class Cadence(NamedTuple):
    shortest_seconds: float
    longest_seconds: float
    # The pause is the time so far over this, so every part of a run of any length has several samples.
    samples_per_span: int

    def pause_ns(self, spool: Spool, news_ns: int | None) -> int:
        """`news_ns` is when there was last something new to see; None keeps the full rate."""
        now = spool.now()
        settled = min((now - (news_ns or now)) / self.samples_per_span, self.longest_seconds * SECOND)
        for_disk = min((now - spool.began_ns) / self.samples_per_span, self.shortest_seconds * SECOND * spool.thinning)
        return int(max(self.shortest_seconds * SECOND, settled, for_disk))

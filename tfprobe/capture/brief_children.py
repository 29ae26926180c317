"""The CPU time of processes that begin and end between two samples. It shows only in their parent's total."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple


class Account(NamedTuple):
    parent_pid: int
    # What the samples have counted of the process itself, and the kernel's total of its children that have ended.
    sampled_ns: int
    ended_children_ns: int


class BriefChildren:
    def __init__(self, accounts: Mapping[int, Account]) -> None:
        self._last = accounts
        self._counted_ns = Counter({pid: one.ended_children_ns for pid, one in accounts.items()})

    def since_last(self, accounts: Mapping[int, Account], most_ns: int) -> Iterator[tuple[int, int]]:
        """Each parent that had any, and their time. `most_ns` is all that the cores did beyond the samples."""
        gone = self._last.keys() - accounts.keys()
        for pid in gone:
            ended = heir = self._last[pid]
            # Its parent may have ended too.
            for _ in gone:
                if heir.parent_pid not in gone:
                    break
                heir = self._last[heir.parent_pid]
            self._counted_ns[heir.parent_pid] += ended.sampled_ns + self._counted_ns.pop(pid, 0)
        self._last = accounts
        for pid, account in accounts.items():
            if (new_ns := account.ended_children_ns - self._counted_ns[pid]) > 0:
                self._counted_ns[pid] += new_ns
                if most_ns > 0:
                    yield pid, min(new_ns, most_ns)
                    most_ns -= new_ns

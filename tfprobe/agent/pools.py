"""Says which threads are TensorFlow's and which are Python's. The operating system gives them all one name."""

from __future__ import annotations

import os
import threading

from .hooks import tf_module, watch
from .spool import Spool

_TASKS = "/proc/self/task"


class ThreadOwners:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._python_tids: set[int | None] = set()

    def watch_tensorflow(self) -> None:
        if os.path.isdir(_TASKS):
            makers = (
                (tf_module("pywrap_tfe"), "TFE_NewContext"),
                (tf_module("client.pywrap_tf_session"), "TF_NewSessionRef"),
            )
            for module, name in makers:
                watch(self._spool, "thread pools", module, name, lambda *_: set(os.listdir(_TASKS)), self._pools_made)

    def _pools_made(self, before: set[str]) -> None:
        for tid in set(os.listdir(_TASKS)) - before:
            self._spool.add("thread_owners", tid=int(tid), owner="tensorflow")

    def record_python_threads(self) -> None:
        # A thread of TensorFlow's that has run a py_function is listed too, as a dummy.
        tids = {thread.native_id for thread in threading.enumerate() if type(thread).__name__ != "_DummyThread"}
        for tid in filter(None, tids - self._python_tids):
            self._spool.add("thread_owners", tid=tid, owner="python")
        self._python_tids = tids

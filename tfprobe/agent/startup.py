"""What runs before the program's first line. Little is imported until the program imports TensorFlow."""

from __future__ import annotations

import atexit
import functools
import os
import sys
from typing import TYPE_CHECKING

from .hooks import ImportWatcher, guarded
from .settings import Settings
from .spool import CLOCK_VARIABLE, FOLDER_VARIABLE, SUPERVISOR_VARIABLE, Spool
from .under_scalene import SCALENE_VARIABLE, FrameworkBlocker

if TYPE_CHECKING:
    from .recorder import Recorder


def start() -> None:
    folder = os.environ[FOLDER_VARIABLE]
    # A process that outlives the trace still hands these variables to its children.
    if not os.path.isdir(folder):
        return
    spool = Spool(folder, int(os.environ[CLOCK_VARIABLE]))
    settings = Settings(spool)

    @functools.cache
    def recorder() -> Recorder:
        from .recorder import Recorder

        return Recorder(spool, settings)

    on_tensorflow = guarded(spool, "TensorFlow", lambda module: recorder().watch_tensorflow(module))
    on_keras = guarded(spool, "Keras", lambda module: recorder().watch_keras(module))
    sys.meta_path.insert(0, ImportWatcher({"tensorflow": on_tensorflow, "keras": on_keras, "tf_keras": on_keras}))
    if SCALENE_VARIABLE in os.environ:
        sys.meta_path.insert(0, FrameworkBlocker())

    allow_stack_sampling = guarded(spool, "Python stacks", _allow_stack_sampling)
    allow_stack_sampling()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=spool.forget)
        os.register_at_fork(after_in_child=allow_stack_sampling)
    guarded(spool, "settings", settings.watch_python)()
    flush = guarded(spool, "some samples", spool.flush)
    flush()
    atexit.register(flush)


def _allow_stack_sampling() -> None:
    if os.path.exists("/proc/sys/kernel/yama/ptrace_scope"):
        from . import libc

        libc.allow_tracing_by(int(os.environ[SUPERVISOR_VARIABLE]))

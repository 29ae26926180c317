"""Times imports. It watches the lock that each one takes, and so adds no frame to the stack of a module."""

from __future__ import annotations

import sys
from typing import Any

from ..hooks import guarded, replace
from ..spool import Spool
from ..user_code import note_main_file, outward, user_path
from .spans import Opened, Spans


def watch_imports(spool: Spool, spans: Spans) -> None:
    def open_span(name: str) -> Opened | None:
        if name in sys.modules:
            return None
        if spans.local.thread.stack[-1].kind != "import":
            note_main_file()
            return spans.open("import")
        # Past this function, its guard and __enter__.
        files = (frame.f_code.co_filename for frame in outward(sys._getframe(3)))
        if user_path(next((file for file in files if "importlib" not in file), "")):
            return spans.open("import")
        spans.catch_up()
        return None

    enter, leave = guarded(spool, "import times", open_span), guarded(spool, "import times", spans.close)
    machinery = sys.modules["_frozen_importlib"]
    original: Any = machinery._ModuleLockManager

    class TimedLock(original):  # type: ignore[misc]
        def __enter__(self) -> None:
            self._opened = enter(self._name)
            try:
                original.__enter__(self)
            except BaseException:
                self._close()
                raise

        def __exit__(self, *error: object) -> None:
            original.__exit__(self, *error)
            self._close()

        def _close(self) -> None:
            if self._opened:
                leave(self._opened)

    replace(spool, machinery, "_ModuleLockManager", TimedLock)

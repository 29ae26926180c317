"""A progress bar for long work: on a terminal only, and only once the work has proved to be long."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

DELAY_SECONDS = 1

Advance = Callable[[float], None]
# Work inside other work gets no bar of its own.
_showing = threading.Lock()


def unseen(amount: float) -> None:
    """For work that has no bar."""


@contextlib.contextmanager
def progress(label: str, total: float | None = None, is_wanted: bool = True) -> Iterator[Advance]:
    """Gives a function that counts work as done. With no total, the bar only shows that work goes on."""
    if not (is_wanted and sys.stderr and sys.stderr.isatty()) or _showing.locked():
        yield unseen
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False)
    task, timer = bar.add_task(label, total=total), threading.Timer(DELAY_SECONDS, bar.start)
    timer.start()
    try:
        with _showing:
            yield lambda amount: bar.advance(task, amount)
    finally:
        timer.cancel()
        timer.join()
        # The terminal may have gone.
        with contextlib.suppress(OSError):
            if bar.live.is_started:
                bar.stop()

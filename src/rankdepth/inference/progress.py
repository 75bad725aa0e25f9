"""Progress on standard error, with an estimate of the time left."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from rich import progress
from rich.console import Console

#: Hears what is being done, and the share of it that is done if that is known.
Report: TypeAlias = Callable[[str, float | None], None]
#: A log gets a line at most this often, in seconds, so a quick run writes none.
_LOG_EVERY = 10.0


def silent(step: str, share: float | None) -> None:
    """Report nothing."""


@contextmanager
def progress_bar(shown: bool, first_step: str) -> Iterator[Report]:
    """Show a bar in a terminal or a notebook. In a log, write a line now and then."""
    console, clock = Console(stderr=True), _Clock(first_step)
    if not shown:
        yield silent
    elif console.is_terminal or (console.is_jupyter and _has_widgets()):
        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[left]}", markup=False),
        )
        with progress.Progress(*columns, console=console, transient=True) as bar:
            task = bar.add_task(first_step, total=None, left="")

            def move(step: str, share: float | None) -> None:
                # A task that reaches its total would stop the bar's clock.
                bar.tasks[0].total = None if share is None else 1.001
                left = clock.time_left(step, share)
                bar.update(task, description=step, completed=share or 0, left=left)

            yield move
    else:
        log, written = Console(stderr=True, force_jupyter=False), time.monotonic()

        def write(step: str, share: float | None) -> None:
            nonlocal written
            left = clock.time_left(step, share)
            if time.monotonic() - written >= _LOG_EVERY:
                written = time.monotonic()
                log.print(f"{step}: {left}" if left else f"{step} …", markup=False, highlight=False)

        yield write


class _Clock:
    """Times the present step."""

    def __init__(self, step: str) -> None:
        self._step, self._began, self._share_then = step, time.monotonic(), 0.0

    def time_left(self, step: str, share: float | None) -> str:
        """At the step's pace so far, in words. It is empty until that pace is known."""
        if step != self._step or (share or 0) < self._share_then:
            self._step, self._began, self._share_then = step, time.monotonic(), share or 0
        done, elapsed = (share or 0) - self._share_then, time.monotonic() - self._began
        if share is None or done <= 0 or elapsed < 1:
            return ""
        seconds = max(elapsed * (1 - share) / done, 1)
        return (
            f"about {seconds:.0f} s left" if seconds < 100 else f"about {seconds / 60:.0f} min left"
        )


def _has_widgets() -> bool:
    from importlib.util import find_spec

    return find_spec("ipywidgets") is not None

"""A progress bar on standard error, from compiling to the last draw."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from rich import progress
from rich.console import Console

#: Hears what is being done, and the share of it that is done if that is known.
Report: TypeAlias = Callable[[str, float | None], None]


def silent(step: str, share: float | None) -> None:
    """Report nothing."""


@contextmanager
def progress_bar(shown: bool, first_step: str) -> Iterator[Report]:
    """Show a bar in a terminal or a notebook, and a line for each step in a log."""
    console = Console(stderr=True)
    if not shown:
        yield silent
    elif console.is_terminal or (console.is_jupyter and _has_widgets()):
        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
        )
        with progress.Progress(*columns, console=console, transient=True) as bar:
            task = bar.add_task(first_step, total=None)

            def move(step: str, share: float | None) -> None:
                bar.tasks[0].total = None if share is None else 1.001
                bar.update(task, description=step, completed=share or 0)

            yield move
    else:
        log, steps = Console(stderr=True, force_jupyter=False), set()

        def write(step: str, share: float | None) -> None:
            if step not in steps:
                steps.add(step)
                log.print(f"{step} …", markup=False, highlight=False)

        write(first_step, None)
        yield write


def _has_widgets() -> bool:
    from importlib.util import find_spec

    return find_spec("ipywidgets") is not None

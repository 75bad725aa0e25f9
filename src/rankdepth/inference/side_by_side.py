"""Sample the independent parts of one fit on threads, under one progress bar."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from rankdepth.arrays import n_threads
from rankdepth.inference.fit import Run

#: Starts a job with its own generator, or does it at once if the flag says that it must run alone.
Start: TypeAlias = Callable[[Callable[[Run], Any], np.random.Generator, bool], Future[Any]]
#: A job's chains may go on after they report their end, so that counts as this share of the job.
_FIRST_CHAINS = 0.8


@contextmanager
def side_by_side(run: Run, count: int, step: str) -> Iterator[Start]:
    """For so many jobs, each of which takes a `Run`. An error or Ctrl-C here stops them all."""
    shares: list[float] = []
    stopped = threading.Event()

    def advance(place: int, share: float) -> None:
        shares[place] = max(shares[place], share)
        run.report(step, sum(shares) / count)

    def start(job: Callable[[Run], Any], rng: np.random.Generator, alone: bool) -> Future[Any]:
        place = len(shares)
        shares.append(0.0)

        def report(own_step: str, share: float | None) -> None:
            if stopped.is_set():
                raise CancelledError
            if share is None or count == 1:
                run.report(own_step, share)
            else:
                advance(place, _FIRST_CHAINS * share)

        def work() -> Any:
            value = job(replace(run, rng=rng, report=report))
            advance(place, 1.0)
            return value

        if not alone and count > 1 and n_threads() > 1:
            return pool.submit(copy_context().run, work)
        done: Future[Any] = Future()
        done.set_result(work())
        return done

    # A job's chains have threads of their own, so two jobs fill the gaps that either leaves.
    pool = ThreadPoolExecutor(2)
    try:
        yield start
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)

import threading

import numpy as np
import pytest

from rankdepth.inference import side_by_side as module
from rankdepth.inference.fit import Run


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(module, "n_threads", lambda: 2)
    return Run([], 0, np.random.default_rng(0))


def test_jobs_overlap_with_their_own_generators_under_one_bar(run):
    heard, both_began = [], threading.Barrier(2, timeout=60)
    run.report = lambda step, share: heard.append((step, share))

    def job(own):
        both_began.wait()
        own.report("its own step", 0.5)
        return own.rng.random()

    with module.side_by_side(run, 2, "all") as start:
        jobs = [start(job, np.random.default_rng(seed), False) for seed in (1, 2)]
        drawn = [each.result() for each in jobs]
    assert drawn == [np.random.default_rng(seed).random() for seed in (1, 2)]
    assert {step for step, _ in heard} == {"all"}
    assert min(share for _, share in heard) < 0.5
    assert max(share for _, share in heard) == 1


def test_an_interrupt_stops_a_job_at_its_next_report(run):
    began, finished = threading.Event(), threading.Event()

    def job(own):
        began.set()
        for _ in range(1000):
            own.report("sampling", 0.5)
            finished.wait(0.01)
        finished.set()

    def interrupted():
        with module.side_by_side(run, 2, "all") as start:
            start(job, run.rng, False)
            began.wait(60)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert began.is_set()
    assert not finished.is_set()

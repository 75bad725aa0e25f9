"""Worker processes, as studies, groups and reports use them."""

import builtins
import gc
import multiprocessing
import os
import time
import warnings

import numpy as np
import pytest

import rankdepth as rd
from rankdepth.processes import on_processes


@pytest.mark.parametrize(("workers", "expected"), [(1, None), (2, "1")])
def test_a_worker_keeps_jax_to_one_core_and_the_caller_keeps_all(workers, expected, monkeypatch):
    monkeypatch.delenv("PJRT_NPROC", raising=False)
    with on_processes(os.getenv, ["PJRT_NPROC"] * 4, workers, "") as found:
        assert list(found) == [expected] * 4
    assert "PJRT_NPROC" not in os.environ


@pytest.mark.slow
def test_a_task_that_needs_more_memory_than_the_first_raises_no_alarm():
    def grow(_):
        if hasattr(builtins, "held"):
            builtins.held = np.ones(45_000_000)
            time.sleep(1.1)
        else:
            builtins.held = None
        return os.getpid()

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with on_processes(grow, range(6), 2, "") as found:
            processes = list(found)
    assert len(processes) == 6
    assert len(set(processes)) > 2
    assert not caught


@pytest.mark.slow
def test_groups_keep_their_order_when_the_first_ends_last():
    def late(seconds):
        time.sleep(seconds)
        return rd.overlap(rd.simulate.multistage(20 + int(100 * seconds), 5, random_seed=0).data)

    found = rd.by_group(late, {"d": 1, "c": 0, "b": 0.01, "a": 0.02}, workers=2)
    assert [(name, found[name].n_items) for name in found] == [
        ("d", 120), ("c", 20), ("b", 21), ("a", 22),
    ]  # fmt: skip


@pytest.mark.slow
def test_an_error_of_the_caller_ends_the_tasks_and_is_the_only_message():
    def save_the_first():
        with on_processes(time.sleep, [0.2, 60, 60, 60], 2, "") as done:
            next(done)
            raise OSError("The disk is full.")

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with pytest.raises(OSError, match="full"):
            save_the_first()
        gc.collect()
    assert not caught
    assert not multiprocessing.active_children()


@pytest.mark.slow
def test_a_worker_that_dies_is_explained():
    with pytest.raises(rd.InputError, match="fewer groups at a time"):
        rd.by_group(lambda code: os._exit(code), dict.fromkeys("abcd", 1), workers=2)

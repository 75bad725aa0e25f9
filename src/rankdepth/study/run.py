"""Run a simulation study, on local processes or a Dask cluster, saving replicates as they come."""

import hashlib
import json
import os
import time
import warnings
import zlib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankdepth import limits
from rankdepth.arrays import n_threads, one_thread
from rankdepth.errors import ONE_RECORDER, RankdepthWarning, check_count, check_seed
from rankdepth.files import staged
from rankdepth.inference.progress import progress_bar
from rankdepth.processes import on_cluster, on_processes
from rankdepth.results.base import library_versions
from rankdepth.study.estimates import MEASURES, score
from rankdepth.study.result import Study, assemble
from rankdepth.study.spec import Step, make_steps, read_spec

_DIED = (
    "A worker process died, perhaps for lack of memory. Finished replicates are kept in the "
    "study's folder: run it again, with fewer workers, to go on."
)


class _Task(NamedTuple):
    key: str
    design: Step
    estimator: Step
    replicate: int
    seed: int


def run_study(
    designs: Mapping[str, Any] | str | os.PathLike[str],
    estimators: Mapping[str, Any] | None = None,
    *,
    replicates: int | None = None,
    folder: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    client: Any = None,
    retry_failed: bool = False,
    random_seed: int | None = None,
    progressbar: bool = True,
) -> Study:
    """Give every estimator the same data sets from every design.

    The numbers are the same wherever the study runs.

    Parameters
    ----------
    designs : mapping or path
        The path of a TOML file, or the designs by name. Each is a function that returns `(data,
        truth)`, a built-in one's name, or a mapping with that under "function" and its options.
    estimators : mapping, optional
        The estimators by name, in the same forms.
    replicates : int, optional
        How many data sets each design gives. By default 100.
    folder : path, optional
        Where finished replicates are kept, so that a second call does only the rest.
    workers : int, optional
        The number of processes on this machine.
    client : distributed.Client or str, optional
        A Dask client, or a scheduler's address.
    retry_failed : bool
        Whether to repeat the kept replicates that failed.
    random_seed : int, optional
        The study's seed, by default 0. Functions that take `random_seed` get one derived from it.
    progressbar : bool
        Whether to show progress.

    Returns
    -------
    Study

    Examples
    --------
    >>> import rankdepth as rd
    >>> designs = {"cliff": {"function": "multistage", "n_items": 200, "k": 50}}
    >>> rd.run_study(designs, {"rule": "window_depth"}, replicates=20).summary()  # doctest: +SKIP
    """
    spec = read_spec(designs) if isinstance(designs, str | os.PathLike) else {"designs": designs}
    made = make_steps("design", spec["designs"])
    fitted = make_steps("estimator", spec.get("estimators") if estimators is None else estimators)
    count = check_count(
        "replicates", spec.get("replicates", 100) if replicates is None else replicates
    )
    seed = check_seed(spec.get("random_seed", 0) if random_seed is None else random_seed)
    workers = n_threads() if workers is None else check_count("workers", workers, 1, 1024)
    limits.check_limit(
        "fits", len(made) * len(fitted) * count, limits.STUDY_FITS, "Split the study."
    )
    tasks = []
    for design, estimator in product(made, fitted):
        parts = (design.fingerprint, estimator.fingerprint, seed, library_versions()["rankdepth"])
        stem = hashlib.sha256(repr((parts, MEASURES)).encode()).hexdigest()[:16]
        tasks += [_Task(f"{stem}-{i}", design, estimator, i, seed) for i in range(count)]

    store = None if folder is None else Path(folder)
    records = _saved(store, tasks, retry_failed) if store else {}
    pending = [task for task in tasks if task.key not in records]
    step = f"Running {len(pending):,} of {len(tasks):,} fits"
    running = (
        on_cluster(_run, pending, client, _DIED)
        if client
        else on_processes(_run, pending, workers if pending else 1, _DIED)
    )
    with progress_bar(progressbar, step) as report, running as done:
        for key, record in done:
            records[key] = record
            if store:
                with staged(store) as scratch:
                    (scratch / f"{key}.json").write_text(json.dumps(record))
            report(step, len(records) / len(tasks))
    return assemble(made, fitted, [records[task.key] for task in tasks], seed)


def _saved(store: Path, tasks: list[_Task], retry_failed: bool) -> dict[str, Any]:
    records = {}
    for task in tasks:
        try:
            record = json.loads((store / f"{task.key}.json").read_bytes())
        except (OSError, ValueError):
            continue
        if not (retry_failed and record["failure"]):
            records[task.key] = record
    return records


def _run(task: _Task) -> tuple[str, dict[str, Any]]:
    entropy = [task.seed, zlib.crc32(task.design.name.encode()), task.replicate]
    seeds = np.random.SeedSequence(entropy).generate_state(3).tolist()
    record: dict[str, Any] = {"measures": {}, "failure": ""}
    started = time.perf_counter()
    with ONE_RECORDER, one_thread(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            data, truth = task.design(random_seed=seeds[0])
            started = time.perf_counter()
            returned = task.estimator(data, random_seed=seeds[1])
            truth = truth if isinstance(truth, Mapping) else {"value": truth}
            items = getattr(data, "items", None)
            record |= score(returned, truth, np.random.default_rng(seeds[2]), items)
        except Exception as error:
            record["failure"] = f"{type(error).__name__}: {error}"
    doubts = [str(each.message) for each in caught if each.category is RankdepthWarning]
    return task.key, record | {
        "warning": " ".join(doubts),
        "seconds": time.perf_counter() - started,
    }

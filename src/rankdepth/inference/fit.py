"""The one way in which every model is fitted: compile, sample, diagnose, and try again."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from rankdepth import limits
from rankdepth.arrays import Floats
from rankdepth.errors import check_count, check_number, check_seed
from rankdepth.findings import Finding, Note, announce
from rankdepth.inference.compiling import Recipe, density_of, on_fallback
from rankdepth.inference.density import Density, Effort, GoOn
from rankdepth.inference.diagnostics import MIN_ESS, Diagnostics, diagnose
from rankdepth.inference.draws import as_arviz, with_labels
from rankdepth.inference.evidence import Round, log_evidence
from rankdepth.inference.modes import Mode, one_mode, starts_for
from rankdepth.inference.nuts import STATS, sample_stats
from rankdepth.inference.progress import Report, progress_bar, silent
from rankdepth.inference.user_models import tables_in

#: One attempt, which gives the posterior and the sampler's statistics, and tells the share done.
Sampler: TypeAlias = Callable[
    [Effort, np.random.Generator, Callable[[float], None]], tuple[xr.Dataset, xr.Dataset]
]


@dataclass
class Run:
    """What the steps of one fit share."""

    efforts: list[Effort]
    seed: int
    rng: np.random.Generator
    report: Report = silent
    #: Why nutpie sampled, if it did.
    notes: list[Finding] = field(default_factory=list)

    def falls_back(self, reason: str) -> None:
        """Say that nutpie takes over, now and in the result."""
        self.notes[:] = [Note.SAMPLER(f"{reason}, so nutpie sampled the model, which is slower.")]
        self.report(f"{reason}. Using nutpie, which is slower", None)


@dataclass(frozen=True)
class Sample:
    """The outcome of the last attempt."""

    posterior: xr.Dataset
    stats: xr.Dataset
    diagnostics: Diagnostics
    #: What a result records of the sampling.
    records: dict[str, Any]
    findings: list[Finding]

    @property
    def groups(self) -> dict[str, xr.Dataset]:
        """ArviZ's groups."""
        return {"posterior": self.posterior, "sample_stats": self.stats}


class Attempt(NamedTuple):
    """The defaults of one attempt at a fit."""

    draws: int
    tune: int
    target_accept: float
    #: Chains that miss their checks narrowly go on, up to this length.
    most_draws: int


def usual_attempts(target_accept: float = 0.85, tune: int = 500) -> tuple[Attempt, ...]:
    """A first attempt, and two that are longer and take smaller steps."""
    later = Attempt(2000, 1000, 0.96, 5000), Attempt(5000, 2000, 0.99, 5000)
    return Attempt(1000, tune, target_accept, 2000), *later


_USUAL = usual_attempts()


def plan_efforts(
    draws: int | None,
    tune: int | None,
    chains: int,
    target_accept: float | None,
    size: int,
    attempts: Sequence[Attempt] = _USUAL,
) -> list[Effort]:
    """The attempts to make in turn, for a posterior of `size` values a draw.

    A number of draws that the user set is final.
    """
    chains = check_count("chains", chains, 1, 64)
    final = draws is not None or chains == 1
    room = limits.DENSE_VALUES // (chains * size)
    if draws is not None:
        draws = check_count("draws", draws, 10)
    if tune is not None:
        tune = check_count("tune", tune, 20, 100_000)
    if target_accept is not None:
        target_accept = check_number("target_accept", target_accept, 0, 1)
    efforts = [
        Effort(
            draws or each.draws,
            tune or each.tune,
            chains,
            target_accept or each.target_accept,
            most_draws=0 if final else min(each.most_draws, room - (tune or each.tune)),
        )
        for each in (attempts[:1] if final else attempts)
    ]
    values = [chains * (effort.draws + effort.tune) * size for effort in efforts]
    limits.check_limit("posterior values", values[0], limits.DENSE_VALUES, "Take fewer draws.")
    return [effort for effort, n in zip(efforts, values, strict=True) if n <= limits.DENSE_VALUES]


@contextmanager
def running(efforts: list[Effort], random_seed: Any, progressbar: bool) -> Iterator[Run]:
    """Begin a fit, under a progress bar."""
    seed = check_seed(random_seed)
    with progress_bar(progressbar, "Preparing the model (the first run compiles it)") as report:
        run = Run(efforts, seed, np.random.default_rng(seed), report)
        token = on_fallback.set(run.falls_back)
        try:
            # The matrices are small, and idle threads of linear algebra would spin on the cores.
            with threadpool_limits(1):
                yield run
        finally:
            on_fallback.reset(token)


def fit(
    model: Any,
    run: Run,
    name: str,
    finish: Callable[[xr.Dataset], xr.Dataset] = lambda draws: draws,
    modes: Sequence[Mode] = (),
) -> Sample:
    """Sample a `pm.Model`, a `Recipe` or a `Density`. `finish` gives the draws that are checked."""
    density = model if isinstance(model, Density) else density_of(model)
    # The peak of a user's model may lie in the neck of a funnel, so its chains start at random.
    modes = one_mode(density) if isinstance(model, Recipe) else modes

    tables = tables_in(model)

    def go_on(points: Floats, stats: xr.Dataset) -> bool:
        drawn = finish(density.draws(points)).drop_vars(tables, errors="ignore")
        return diagnose(drawn, stats).needs_only_draws

    def attempt(
        effort: Effort, rng: np.random.Generator, report: Callable[[float], None]
    ) -> tuple[xr.Dataset, xr.Dataset]:
        points, stats = run_chains(density, list(modes), effort, rng, report, go_on=go_on)
        return finish(density.draws(points)), stats

    return until_trusted(attempt, run, name, tables)


def run_chains(
    density: Density,
    modes: list[Mode],
    effort: Effort,
    rng: np.random.Generator,
    report: Callable[[float], None],
    weighed: Sequence[Round] = (),
    go_on: GoOn | None = None,
) -> tuple[Any, xr.Dataset]:
    """Points by chain and draw, and the sampler's statistics. Known modes shorten the tuning.

    Importance sampling goes on from the rounds that `weighed` this density.
    """
    if effort.importance and modes:
        shape = effort.chains, effort.draws
        count = int(np.prod(shape))
        needed = MIN_ESS * effort.importance
        # The weights must make up for the noise of resampling.
        least_ess = needed / max(1 - needed / count, 0.5)
        found = log_evidence(density, modes, rng, 500, least_ess, count, weighed)
        stats = sample_stats(dict.fromkeys(STATS, np.zeros(shape)))[["diverging"]]
        checks = {"ess": found.worth / effort.importance, "pareto_k": found.pareto_k()}
        return found.points.reshape(*shape, -1), stats.assign_attrs(checks)
    starts = starts_for(density, modes, effort.chains, rng)
    return density.sample(starts, effort, rng, report, modes[0].root if modes else None, go_on)


def until_trusted(attempt: Sampler, run: Run, name: str, tables: Collection[str] = ()) -> Sample:
    """Make the attempts in turn, and stop at the first that passes its checks, `tables` aside."""
    for effort in run.efforts:
        step = f"Sampling the {name} ({effort.chains} × {effort.draws:,} draws)"
        posterior, stats = attempt(effort, run.rng, partial(run.report, step))
        posterior = posterior.assign_coords(stats.coords)
        if weighed := "ess" in stats.attrs:
            ess, k = stats.attrs.pop("ess"), stats.attrs.pop("pareto_k")
            shape = effort.chains, effort.draws
            diagnostics = Diagnostics(
                None, "", ess, "the posterior", 0, *shape, independent=True, pareto_k=k
            )
        else:
            diagnostics = diagnose(posterior.drop_vars(tables, errors="ignore"), stats)
        if not diagnostics.faults:
            break
    if weighed:
        sampler = "importance"
    elif run.notes:
        sampler = "nutpie"
    else:
        sampler = "BlackJAX"
    how = {"tune": effort.tune, "target_accept": effort.target_accept}
    records = {"diagnostics": how | diagnostics.to_dict() | {"sampler": sampler}}
    findings = [*run.notes, *diagnostics.findings]
    return Sample(with_labels(posterior), stats, diagnostics, records, findings)


def sample_model(
    model: Any,
    *,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> Any:
    """Sample any PyMC model, with the checks and warnings that the built-in ones get.

    Parameters
    ----------
    model : pymc.Model
        Such as one of this package's that you have extended.
    draws, tune, chains, target_accept : optional
        The sampler's effort. Unless you set `draws`, a fit that fails its checks is repeated.
    random_seed : int or None
        The seed. None draws a fresh one.
    progressbar : bool
        Whether to show progress.

    Returns
    -------
    xarray.DataTree or arviz.InferenceData
        The draws, as the installed ArviZ takes them. Its `attrs` have the `random_seed`.

    Examples
    --------
    >>> import rankdepth as rd
    >>> votes = rd.simulate.survey(5, random_seed=1).data
    >>> tree = rd.sample_model(rd.build_bradley_terry_model(votes))  # doctest: +SKIP
    """
    efforts = plan_efforts(draws, tune, chains, target_accept, 1)
    with running(efforts, random_seed, progressbar) as run:
        sample = fit(model, run, "model")
    announce(sample.findings)
    notes = {"notes": " ".join(each.text for each in run.notes)} if run.notes else {}
    tree = as_arviz(sample.groups)
    tree.attrs = {"random_seed": run.seed, **notes}
    return tree

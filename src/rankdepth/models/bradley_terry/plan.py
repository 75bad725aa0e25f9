"""The precision to expect of a larger survey, from a pilot's posterior."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri, poch
from threadpoolctl import threadpool_limits

from rankdepth import limits
from rankdepth.arrays import in_threads
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError, as_list, check_count, check_seed
from rankdepth.findings import Warn, use
from rankdepth.inference.progress import progress_bar
from rankdepth.models.bradley_terry.dependence import with_ties
from rankdepth.models.bradley_terry.laplace import VoteLikelihood, noise_of
from rankdepth.models.bradley_terry.posterior import effects_in, labelled
from rankdepth.models.bradley_terry.spec import pairwise_spec
from rankdepth.models.ratings.links import Grades, parameters
from rankdepth.models.ratings.newton import find_peak
from rankdepth.models.ratings.points import elo_points
from rankdepth.ranks import kendall_tau
from rankdepth.results.votes import VotesResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rankdepth.models.bradley_terry.result import BradleyTerry

#: The pairs of opposite draws that give one survey's width. Items and surveys average their noise.
_PAIRS = 8


class Plan(VotesResult):
    """By the size of a survey, the precision that it would have."""

    kind = "plan"
    title = "Planning"

    def summary(self) -> pd.DataFrame:
        """The mean width of the ratings' 90% intervals, τ with the truth, and P(best is found)."""
        return self.group("plan").to_dataframe()

    @property
    def answer(self) -> str:
        table = self.summary()
        size, width = self.settings["pilot"]
        unit = table.index.name
        last = table.iloc[-1]
        return (
            f"With {table.index[-1]:,} {unit} in all, a rating's 90% interval would be about "
            f"{last['interval_width']:,.0f} points wide, against {width:,.0f} with these {size:,}. "
            f"The ranking would agree with the truth at Kendall's τ = {last['tau']:.2f}, and the "
            f"best item would lead in {last['p_best_found']:.0%} of such surveys."
        )

    @property
    def methods(self) -> str:
        return (
            f"Precision was projected from {self.settings['n_surveys']:,} surveys of each size, "
            "simulated from the pilot's posterior on its resampled design, and fitted by Laplace's "
            "method."
        )

    def plot(self) -> "Figure":
        """The three measures against the size."""
        from rankdepth.display.survey_figures import plan_figure

        return plan_figure(self.answer.split(". ")[0], self.summary(), self.settings["pilot"])

    def printed_tables(self) -> dict[str, pd.DataFrame]:
        return {"The precision to expect": self.summary()}

    def _headline(self) -> dict[str, Any]:
        return {"summary": self.summary()}


def plan(
    fit: "BradleyTerry",
    raters: Sequence[int] | None = None,
    votes: Sequence[int] | None = None,
    n_surveys: int = 40,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> Plan:
    """Simulate surveys of each size, and fit each."""
    if (raters is None) == (votes is None) or not as_list(votes if raters is None else raters):
        raise InputError("Give the sizes to plan for, as either raters or votes.")
    if fit.has_own_model or fit.settings.get("drift"):
        raise InputError("A plan needs the built-in model, without drift.")
    unit = "votes" if raters is None else "raters"
    pilot = fit.votes
    seed = check_seed(random_seed)
    sizes = sorted({check_count(unit, n, 2) for n in as_list(votes if raters is None else raters)})
    now = pilot.n_votes if raters is None else int(pilot.rater_codes("A plan of raters").max()) + 1
    n_surveys = check_count("n_surveys", n_surveys)
    rng = np.random.default_rng(seed)
    work = n_surveys * sum(sizes) * pilot.n_votes / now
    limits.check_limit("votes to simulate", work, limits.VOTES, "Plan for fewer or smaller sizes.")

    def survey(task: tuple[int, np.random.Generator]) -> list[float]:
        size, own = task
        return _precision(fit, _design(pilot, unit, size, _resamples(fit), own), own)

    # The sizes take turns, so that the pace so far tells the time that is left.
    in_turn = sizes * n_surveys
    step = f"Simulating {len(in_turn):,} surveys"
    with progress_bar(progressbar, step) as report, threadpool_limits(1):
        tasks = zip(in_turn, rng.spawn(len(in_turn)), strict=True)
        found = in_threads(survey, tasks, partial(report, step))
    rows = np.reshape(found, (n_surveys, len(sizes), -1)).mean(axis=0)
    table = pd.DataFrame(
        rows, pd.Index(sizes, name=unit), ["interval_width", "tau", "p_best_found"]
    )
    width = float(fit.summary().eval("high - low").mean())
    unmodelled = fit.dependence.keys() - {"time", *fit.settings.get("varies_by", ())}
    doubts = [
        Warn.HOPEFUL_PLAN(
            f"Votes that share a {name} are not independent, so this plan is too hopeful.",
            use("To allow for that in the fit", varies_by=name),
        )
        for name in sorted(unmodelled)
    ]
    settings = {"n_surveys": n_surveys, "pilot": [now, width], "random_seed": seed}
    return Plan.build(pilot, {"plan": table.to_xarray()}, settings, doubts, unsound=fit.unsound)


def _design(
    pilot: Comparisons, unit: str, size: int, at_random: bool, rng: np.random.Generator
) -> Comparisons:
    """Single votes of the pilot's. New raters repeat its raters, in turn or at random."""
    rows, outcome = pilot.single_votes()
    owner = None

    def some(of: Any) -> Any:
        return rng.choice(of, size) if at_random else np.resize(rng.permutation(of), size)

    if unit == "votes":
        chosen = some(len(rows))
    else:
        asked = pd.Series(rows).groupby(pilot.rater_codes("")[rows]).indices
        each = [asked[rater] for rater in some(list(asked))]
        chosen = np.concatenate(each)
        owner = np.repeat(np.arange(size), list(map(len, each)))
    rows = rows[chosen]
    counts = np.eye(3, dtype=np.int64)[outcome[chosen]]
    details, covariates = (
        frame.iloc[rows].reset_index(drop=True) for frame in (pilot.details, pilot.covariates)
    )
    details = details if owner is None else details.assign(rater=pd.Categorical(owner))
    return replace(
        pilot,
        a=pilot.a[rows],
        b=pilot.b[rows],
        counts=counts,
        details=details,
        covariates=covariates,
    )


def _resamples(fit: "BradleyTerry") -> bool:
    """Whether the model cannot give new votes, so that a survey draws the pilot's own again."""
    return bool(fit.settings.get("marginal")) or "share" in fit.group("input")


def _precision(fit: "BradleyTerry", design: Comparisons, rng: np.random.Generator) -> list[float]:
    survey = design
    truth = fit.group("estimate")
    if not _resamples(fit):
        posterior = fit._with_scales
        truth = posterior.isel(
            {dim: rng.integers(posterior.sizes[dim]) for dim in ("chain", "draw")}
        )
        survey = _answered(fit, design, truth, rng)
    spec = pairwise_spec(survey, fit._options, fit._normal_priors)
    known = None
    if spec.terms.varies and not _resamples(fit):
        # Learning the scale of tastes takes ten times the steps, and ends near the true one.
        known = {name: float(truth[name]) for name in spec.terms.scales}
    peak = find_peak(VoteLikelihood(spec), spec.priors, known_scales=known)
    estimate = labelled(spec, peak, peak.centre)
    drawn = peak.draw(2 * _PAIRS, rng, noise_of(spec, peak))
    draws = labelled(spec, peak, drawn, rng)["strength"].values
    found, true = estimate["strength"].values, truth["strength"].values
    # The root of a mean of so few squares falls short of the sd by this factor.
    short = poch(_PAIRS / 2, 0.5) / np.sqrt(_PAIRS / 2)
    spread = np.sqrt(np.mean((draws - found) ** 2, axis=0)).mean() / short
    width = 2 * ndtri(0.95) * spread * elo_points(estimate, spec.link)["points"]
    tau = kendall_tau(found[None], true[None])[0]
    return [width, np.nan_to_num(tau), found.argmax() == true.argmax()]


def _answered(
    fit: "BradleyTerry", design: Comparisons, draw: xr.Dataset, rng: np.random.Generator
) -> Comparisons:
    """The design with outcomes from one draw, and with new tastes and discriminations."""
    spec = pairwise_spec(design, fit._options, fit._normal_priors)
    new = {
        f"{name}_taste": ("new_" + name, rng.normal(0, draw[f"{name}_taste_sd"], len(cells.item)))
        for name, cells in spec.tastes.items()
    }
    if spec.n_raters:
        new["discrimination"] = "new", rng.choice(draw["discrimination"].values, spec.n_raters)
    gap = spec.by_row(spec.terms.gap(effects_in(spec, draw.assign(new))))
    link = fit._link
    own = parameters(fit._link, draw)
    if spec.options.tie_model == "half":
        link, own, gap = with_ties(fit.votes, gap)
    counts = rng.multinomial(1, link.chances(gap, own))
    details = design.details.drop(columns=["grade", "margin"], errors="ignore")
    if isinstance(link, Grades):
        details["margin" if spec.options.margin else "grade"] = counts @ link.values
    return replace(design, counts=(counts @ link.sides).astype(np.int64), details=details)

"""The precision to expect of a larger survey, from a pilot's posterior."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from rankdepth import limits
from rankdepth.arrays import Floats
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError, as_list, check_count, check_seed
from rankdepth.findings import Warn, use
from rankdepth.inference.draws import pooled
from rankdepth.inference.priors import as_tables
from rankdepth.models.bradley_terry.approximate import approximate
from rankdepth.models.bradley_terry.link import Link
from rankdepth.models.bradley_terry.ordered import Grades
from rankdepth.models.bradley_terry.refit import refit_priors
from rankdepth.models.bradley_terry.spec import ORDER_EFFECT, contest_terms
from rankdepth.models.ratings.scale import elo_points
from rankdepth.models.ratings.structure import Cells
from rankdepth.ranks import kendall_tau
from rankdepth.results.votes import VotesResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rankdepth.models.bradley_terry.result import BradleyTerry


class Plan(VotesResult):
    """By the size of a survey, the precision that it would have."""

    kind = "plan"
    title = "Planning"

    def summary(self) -> pd.DataFrame:
        """The mean width of the ratings' 90% intervals, τ with the truth, and P(best is found)."""
        return self.group("plan").to_dataframe()

    @property
    def answer(self) -> str:
        table, (size, width) = self.summary(), self.settings["pilot"]
        unit, last = table.index.name, table.iloc[-1]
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
) -> Plan:
    """Simulate surveys of each size, and fit each."""
    if (raters is None) == (votes is None) or not as_list(votes if raters is None else raters):
        raise InputError("Give the sizes to plan for, as either raters or votes.")
    if fit.has_own_model or fit.settings.get("drift"):
        raise InputError("A plan needs the built-in model, without drift.")
    unit, pilot, seed = "votes" if raters is None else "raters", fit.votes, check_seed(random_seed)
    sizes = sorted({check_count(unit, n, 2) for n in as_list(votes if raters is None else raters)})
    now = pilot.n_votes if raters is None else int(pilot.rater_codes("A plan of raters").max()) + 1
    n_surveys, rng = check_count("n_surveys", n_surveys), np.random.default_rng(seed)
    work = n_surveys * sum(sizes) * pilot.n_votes / now
    limits.check_limit("votes to simulate", work, limits.VOTES, "Plan for fewer or smaller sizes.")
    rows = [
        np.mean([_precision(fit, _design(pilot, unit, n, rng), rng) for _ in range(n_surveys)], 0)
        for n in sizes
    ]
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


def _design(pilot: Comparisons, unit: str, size: int, rng: np.random.Generator) -> Comparisons:
    """Single votes like the pilot's. New raters repeat what its raters were asked, in turn."""
    rows, owner = pilot.single_votes()[0], None
    if unit == "votes":
        rows = np.resize(rng.permutation(rows), size)
    else:
        asked = pd.Series(rows).groupby(pilot.rater_codes("")[rows]).indices
        each = [rows[asked[rater]] for rater in np.resize(rng.permutation(list(asked)), size)]
        rows, owner = np.concatenate(each), np.repeat(np.arange(size), list(map(len, each)))
    details, covariates = (
        frame.iloc[rows].reset_index(drop=True) for frame in (pilot.details, pilot.covariates)
    )
    details = details if owner is None else details.assign(rater=pd.Categorical(owner))
    return replace(pilot, a=pilot.a[rows], b=pilot.b[rows], details=details, covariates=covariates)


def _precision(fit: "BradleyTerry", design: Comparisons, rng: np.random.Generator) -> list[float]:
    posterior = fit.group("posterior")
    draw = posterior.isel({dim: rng.integers(posterior.sizes[dim]) for dim in ("chain", "draw")})
    survey = _answered(fit, design, draw, rng)
    spec, truth = fit._spec_for(survey, as_tables(refit_priors(fit))), draw["strength"].values
    draws, estimate, _ = approximate(spec, "laplace", (1, 64), rng)
    found, points = estimate["strength"].values, elo_points(estimate, spec.grades)["points"]
    spread = np.sqrt(np.mean((pooled(draws["strength"]) - found) ** 2, axis=0)).mean()
    tau = kendall_tau(found[None], truth[None])[0]
    return [2 * ndtri(0.95) * spread * points, np.nan_to_num(tau), found.argmax() == truth.argmax()]


def _answered(
    fit: "BradleyTerry", design: Comparisons, draw: xr.Dataset, rng: np.random.Generator
) -> Comparisons:
    """The design with outcomes from one draw, and with new tastes."""
    settings, estimate = fit.settings, fit.group("estimate")
    gap: Floats = draw["strength"].values[design.a] - draw["strength"].values[design.b]
    for name, term in contest_terms(
        design, settings["order_effect"], settings["covariates"]
    ).items():
        size = draw[ORDER_EFFECT] if name == ORDER_EFFECT else draw["coefficient"].loc[name]
        gap = gap + float(size) * term.to_numpy()
    for name in settings.get("varies_by", ()):
        cells, key = (
            Cells.of(design.a, design.b, design.cluster_codes(name, "varies_by")),
            f"{name}_taste_sd",
        )
        doubt = rng.lognormal(0, float(estimate.get(f"{key}_log_sd", 0)))
        taste = rng.normal(0, float(draw.get(key, estimate[key])) * doubt, len(cells.item))
        gap = gap + taste[cells.a] - taste[cells.b]
    if settings["rater_effects"]:
        gap = (
            gap
            * rng.choice(draw["discrimination"].values, len(design.raters))[design.rater_codes("")]
        )
    link, details = (
        Link.of(draw, Grades.of(fit.votes)),
        design.details.drop(columns="grade", errors="ignore"),
    )
    if settings.get("ties") == "half":
        tied = min(fit.votes.n_ties / fit.votes.n_votes, 0.99)
        link, gap = Link(None, np.array([2 * tied / (1 - tied)])), gap / (1 - tied)
    counts = rng.multinomial(1, link.chances(gap))
    if link.grades:
        details = details.assign(grade=counts @ link.grades.values)
        counts = (counts @ link.grades.sides).astype(np.int64)
    return replace(design, counts=counts, details=details)

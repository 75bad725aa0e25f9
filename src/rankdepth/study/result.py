"""The result of `run_study`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.display.text import printable
from rankdepth.errors import InputError, check_choice, counted, listing
from rankdepth.findings import Finding, Note, Warn
from rankdepth.results.base import Result, coordinate, index_of
from rankdepth.study.estimates import BY_ITEM, LEVEL, MEASURES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rankdepth.study.spec import Step

#: Each summary, and the measure whose mean over the replicates it is.
_MEANS = {
    "mean": "estimate",
    "bias": "error",
    "mae": "absolute_error",
    "rmse": "squared_error",
    "coverage": "covered",
    "slope": "slope_on_truth",
}
_FIT = ("design", "estimator", "replicate")


class Study(Result):
    """Every estimator on every replicate of every design."""

    kind = "study"
    title = "Simulation study"

    @property
    def dataset(self) -> xr.Dataset:
        """Each fit's measures and failure, and their summaries with Monte Carlo errors."""
        return self.group("study")

    @property
    def failures(self) -> pd.DataFrame:
        """The fits that raised an error, with its message."""
        return self.dataset[["failure"]].to_dataframe().query("failure != ''")

    def summary(self) -> pd.DataFrame:
        """Bias, error and coverage, each with its Monte Carlo standard error.

        An array also has the `slope` of its estimates on the truth, which shrinkage puts below 1.
        """
        data = self.dataset
        kept = [n for n in _MEANS if n != "slope" or (n in data and data[n].notnull().any())]
        names = ["fits", *(f"{name}{suffix}" for name in kept for suffix in ("", "_mcse"))]
        return (
            self.dataset[names].to_dataframe(["quantity", "design", "estimator"]).query("fits > 0")
        )

    def uniformity(self) -> pd.DataFrame:
        """Kolmogorov and Smirnov's test that the truth's rank among the draws is uniform.

        It is when the design draws from the estimator's own prior, and the sampler is right.
        `p_value` finds a bias. `p_spread` tests the rank's distance from the middle, and finds a
        posterior that is too wide or too narrow.
        """
        from scipy.stats import kstest

        ranks = self.dataset["calibration_rank"].to_series().dropna()
        groups = ranks.groupby(["design", "estimator", "quantity"], sort=False)
        return groups.agg(
            fits="size",
            p_value=lambda own: kstest(own, "uniform").pvalue,
            p_spread=lambda own: kstest(abs(2 * own - 1), "uniform").pvalue,
        )

    @property
    def answer(self) -> str:
        quantity = str(self.dataset["quantity"].values[0])
        errors = self.summary().loc[quantity]["mae"].dropna()
        sizes = self.dataset.sizes
        done = (
            f"Ran {counted(sizes['estimator'], 'estimator')} on "
            f"{counted(sizes['replicate'], 'replicate')} of {counted(sizes['design'], 'design')}."
        )
        if errors.empty:
            return done
        wins = errors.groupby("design").idxmin().str[1].value_counts()
        return (
            f"{wins.index[0]!r} has the lowest mean absolute error of {quantity} in {wins.iloc[0]} "
            f"of {counted(wins.sum(), 'design')}. {done}"
        )

    @property
    def methods(self) -> str:
        return (
            f"Each estimator was applied to the same {self.dataset.sizes['replicate']:,} simulated "
            "data sets per design. Bias, mean absolute error, root mean squared error and the "
            f"coverage of {LEVEL:.0%} intervals are given with Monte Carlo standard errors."
        )

    def plot(self, quantity: str | None = None) -> "Figure":
        """Error, bias and coverage of one quantity, by default the first."""
        from rankdepth.display.study_figures import study_figure

        names = list(index_of(self.dataset["quantity"]))
        quantity = names[0] if quantity is None else quantity
        check_choice("quantity", quantity, names)
        title = (
            self.answer.split(". Ran")[0] if quantity == names[0] else f"Estimates of {quantity}"
        )
        return study_figure(title, self.summary().loc[quantity], quantity, LEVEL)

    def plot_calibration(self, design: str | None = None, estimator: str | None = None) -> "Figure":
        """ArviZ's rank ECDF of each quantity, by default for the first design and estimator."""
        from rankdepth.display.study_figures import calibration_figure

        ranks = self.dataset["calibration_rank"]
        for dim, name in {"design": design, "estimator": estimator}.items():
            names = list(index_of(ranks[dim]))
            check_choice(dim, name or names[0], names)
            ranks = ranks.sel({dim: name or names[0]})
        if (table := pd.DataFrame(ranks.to_pandas()).dropna(axis=1, how="all")).empty:
            raise InputError("This estimator gave no posterior draws, so it has no ranks.")
        tests = self.uniformity().loc[ranks["design"].item(), ranks["estimator"].item()]
        least = min(tests[["p_value", "p_spread"]].min(axis=None) * 2 * len(tests), 1)
        verdict = "are not uniform" if least < 0.01 else "are consistent with calibration"
        return calibration_figure(f"The truth's ranks {verdict} (adjusted p = {least:.2g})", table)

    def tables(self) -> dict[str, pd.DataFrame]:
        fits = (
            self.dataset[[name for name in MEASURES if name in self.dataset]]
            .to_dataframe()
            .dropna(how="all")
        )
        return {"summary": self.summary(), "fits": fits} | (
            {"failures": self.failures} if len(self.failures) else {}
        )

    def _headline(self) -> dict[str, Any]:
        return {"summary": self.summary(), "failures": self.failures}


@dataclass(frozen=True)
class _Plan:
    findings: tuple[Finding, ...]

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset()


def assemble(
    designs: Sequence["Step"],
    estimators: Sequence["Step"],
    records: list[dict[str, Any]],
    seed: int,
) -> Study:
    """Make a result of the records, which run through designs, estimators and replicates."""
    quantities = list(dict.fromkeys(name for record in records for name in record["measures"]))
    failures = [record["failure"] for record in records if record["failure"]]
    if not quantities:
        raise InputError(f"Every fit of the study failed. The first said: {failures[0]}")
    absent, shape = [np.nan] * len(MEASURES), (len(designs), len(estimators), -1)
    values = np.array(
        [[record["measures"].get(name, absent) for name in quantities] for record in records]
    )
    values = values.reshape(*shape, *values.shape[1:])
    labels = {
        "design": [s.name for s in designs],
        "estimator": [s.name for s in estimators],
        "quantity": quantities,
    }
    data = xr.Dataset(
        {name: ((*_FIT, "quantity"), values[..., i]) for i, name in enumerate(MEASURES)},
        {dim: coordinate(names) for dim, names in labels.items()}
        | {"replicate": np.arange(values.shape[2])},
    )
    for name in ("failure", "warning"):
        data[name] = (
            _FIT,
            coordinate(printable(record[name]) for record in records).reshape(shape),
        )
    data["fits"] = data["estimate"].count("replicate")
    for name, measure in _MEANS.items():
        count = data[measure].count("replicate")
        mean = data[measure].sum("replicate") / count.where(count > 0)
        variance = ((data[measure] - mean) ** 2).sum("replicate") / (count - 1).where(count > 1)
        data[name], data[f"{name}_mcse"] = mean, (variance / count) ** 0.5
    data["rmse"] = data["rmse"] ** 0.5
    data["rmse_mcse"] = data["rmse_mcse"] / (2 * data["rmse"]).where(data["rmse"] > 0, 1)

    data = data.merge(_by_item(records, quantities, shape))
    doubts = []
    if failures:
        doubts.append(
            Warn.FAILED_FITS(
                f"{len(failures):,} of {len(records):,} fits failed, and are left out. The first "
                f"said: {failures[0]}"
            )
        )
    if warned := [record["warning"] for record in records if record["warning"]]:
        doubts.append(
            Warn.WARNED_FITS(
                f"{len(warned):,} of {len(records):,} fits gave a warning, and are included. The "
                f"first: {warned[0]}"
            )
        )
    steps = {"designs": designs, "estimators": estimators}
    settings = {role: {step.name: step.description for step in own} for role, own in steps.items()}
    notes = tuple(
        Note.STUDY(f"{role.capitalize()}: {listing(named, 50)}.")
        for role, named in settings.items()
    )
    seconds = xr.Dataset(
        {"seconds": (_FIT, np.reshape([record["seconds"] for record in records], shape))},
        data["failure"].coords,
    )
    return Study.build(
        _Plan(notes), {"study": data, "timing": seconds}, settings | {"random_seed": seed}, doubts
    )


def _by_item(records: list[dict[str, Any]], quantities: list[str], shape: Any) -> xr.Dataset:
    """For each array quantity, such as `strength_estimate` by fit and `strength_item`."""
    data = xr.Dataset()
    for name in quantities:
        found = {i: own[name] for i, r in enumerate(records) if name in (own := r.get("items", {}))}
        labels = pd.Index(dict.fromkeys(x for own in found.values() for x in own["labels"]))
        if not 0 < len(labels) * len(records) * len(BY_ITEM) <= limits.DENSE_VALUES / 10:
            continue
        table = np.full((len(BY_ITEM), len(records), len(labels)), np.nan)
        for i, own in found.items():
            table[:, i, labels.get_indexer(own["labels"])] = own["values"]
        dim = f"{name}_item"
        data.coords[dim] = coordinate(list(labels))
        for part, values in zip(BY_ITEM, table, strict=True):
            data[f"{name}_{part}"] = (*_FIT, dim), values.reshape(*shape[:2], -1, len(labels))
    return data

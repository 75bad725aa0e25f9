"""The result of `plackett_luce`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from rankdepth.arrays import Floats, Ints
from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import listing
from rankdepth.inference.priors import default_families, from_tables
from rankdepth.models.plackett_luce.model import (
    PLACKETT_LUCE_PRIORS,
    Slots,
    build_plackett_luce_model,
    draw_orders,
)
from rankdepth.models.plackett_luce.peak import posterior_peak
from rankdepth.models.strengths import OWN, Refit, StrengthResult, by_strength
from rankdepth.results.bayes import check_table


class PlackettLuce(StrengthResult):
    """The posterior of the items' strengths from ballots. `votes` in its tables counts ballots."""

    kind = "plackett_luce"
    short_name = "bayes"
    title = "Plackett–Luce"

    @property
    def ballots(self) -> Ballots:
        """The ballots that were analysed."""
        ballots: Ballots = self._restore(Ballots)
        return ballots

    @property
    def votes(self) -> Comparisons:
        """The ballots as pairs."""
        return self.ballots.to_comparisons()

    def predictive_check(self) -> pd.DataFrame:
        """Whether the first and the last items of ballots are as strong as the model expects."""
        ballots, rng = self.ballots, np.random.default_rng(self.settings["random_seed"])
        slots, known = Slots.of(ballots), ballots.has_worst | (ballots.n_ranked == ballots.size - 1)
        slot, top = (
            np.arange(slots.item.shape[1]),
            ballots.levels[1][ballots.starts] - ballots.starts,
        )
        ends = {
            "first": slots.ranked & (slot < top[:, None]),
            "last": known[:, None] & (slot == ballots.size[:, None] - 1),
        }
        rows: dict[str, list[list[float]]] = {}
        for strength in self._draws[:: max(len(self._draws) // 200, 1)]:
            orders = slots.item, draw_orders(slots, strength, rng)
            for name, kept in ends.items():
                if kept.any():
                    means = [strength[own[kept]].mean() for own in orders]
                    rows.setdefault(f"strength of the {name} item", []).append(means)
        return check_table({name: list(np.transpose(own)) for name, own in rows.items()})

    @property
    def answer(self) -> str:
        return " ".join(self._leader())

    @property
    def caveats(self) -> list[str]:
        ballots, caveats = self.ballots, []
        whole = ballots.has_worst | (ballots.n_ranked == ballots.size - 1)
        offers, n = np.bincount(ballots.item), len(ballots.items)
        alone = (ballots.n_ranked > 0) & ~ballots.in_tie[ballots.starts]
        first = np.bincount(ballots.item[ballots.starts], alone, n)
        last = np.bincount(ballots.item[ballots.starts + ballots.size - 1], whole, n)
        one_sided = ballots.items[(first == offers) | (last == offers)]
        if self.settings["method"] == "laplace" and len(one_sided):
            caveats.append(
                f"Laplace's intervals are too narrow for {listing(one_sided)}, which always came "
                "first or always last. NUTS gets them right."
            )
        if "rater" in ballots.details and ballots.details["rater"].duplicated().mean() > 0.5:
            caveats.append(
                "Each ballot counts as independent. If raters have tastes of their own, the "
                "intervals are too narrow."
            )
        return caveats

    @property
    def methods(self) -> str:
        if self.has_own_model:
            return f"{self._own_model_sentence()} {self._sampled_by()}"
        model = "Strengths were estimated in a Plackett–Luce model (Luce 1959; Plackett 1975)"
        model += " that summed over the orders within each tie" * ("tied" in self.group("input"))
        if self.settings["method"] == "mle":
            return f"{model}, by maximum likelihood with asymptotic normal intervals."
        fitted = (
            self._sampled_by()
            if self.diagnostics
            else "The posterior was approximated by Laplace's method."
        )
        return f"{model}, under a sum-to-zero normal prior with a learned scale. {fitted}"

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "summary": self.summary(),
            "effects": self.effects(),
            "next_pairs": self.next_pairs(),
        }
        return {name: table for name, table in tables.items() if len(table)}

    def _refits(self, forwards: bool) -> dict[str, Refit]:
        ballots = self.ballots
        priors = default_families(
            PLACKETT_LUCE_PRIORS, from_tables(PLACKETT_LUCE_PRIORS, self.priors)
        )
        ballot = ballots.pair_entries()[2]

        def refit(votes: Comparisons, rows: Ints, rng: np.random.Generator) -> Floats:
            weight = np.bincount(ballot, votes.counts[:, 0]) / np.bincount(ballot)
            if self._function is not None:
                return by_strength(
                    self._function, replace(ballots, weight=weight), votes, rows, rng
                )
            peak = posterior_peak(replace(ballots, weight=weight), priors["scale"])
            a, b, covariance = votes.a[rows], votes.b[rows], peak.root @ peak.root.T
            variance = covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]
            gap = peak.strength[a] - peak.strength[b]
            return np.asarray(expit(gap / np.sqrt(1 + np.pi * variance / 8)))

        return {self.title if self._function is None else OWN: refit}

    @property
    def _source(self) -> Ballots:
        return self.ballots

    def _build_model(self) -> Any:
        return build_plackett_luce_model(self.ballots, priors=self.priors)

    def _free_variables(self) -> dict[str, xr.DataArray]:
        posterior = self.group("posterior")
        if "scale" in posterior:
            return {}
        scale = min(float(self.group("estimate")["scale"]), 1e3)
        zero = 0 * posterior["strength"].isel(item=0, drop=True)
        return {"scale": zero + scale}

"""The result of `plackett_luce`."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from rankdepth.arrays import Floats, Ints
from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import listing
from rankdepth.findings import Caveat, Finding, use
from rankdepth.inference.draws import pooled
from rankdepth.inference.priors import default_families, from_tables
from rankdepth.models.bradley_terry.wording import taste_sentences
from rankdepth.models.plackett_luce.model import (
    PLACKETT_LUCE_PRIORS,
    Slots,
    build_plackett_luce_model,
    draw_orders,
)
from rankdepth.models.plackett_luce.peak import posterior_peak
from rankdepth.models.plackett_luce.tastes import Tastes, taste_peak
from rankdepth.models.ratings.strengths import OWN, Refit, StrengthResult, by_strength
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
        draws = self._draws
        if tastes := self._tastes:
            own_tastes = pooled(self.group("posterior")["rater_taste"])
            ballots, draws = tastes.of_cells, draws[:, tastes.cell_item] + own_tastes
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
        for strength in draws[:: max(len(draws) // 200, 1)]:
            orders = slots.item, draw_orders(slots, strength, rng)
            for name, kept in ends.items():
                if kept.any():
                    means = [strength[own[kept]].mean() for own in orders]
                    rows.setdefault(f"strength of the {name} item", []).append(means)
        return check_table({name: list(np.transpose(own)) for name, own in rows.items()})

    @property
    def answer(self) -> str:
        return self._with_verdicts(" ".join([*self._leader(), *taste_sentences(self)]))

    def _caveats(self) -> list[Finding]:
        ballots, caveats = self.ballots, []
        whole = ballots.has_worst | (ballots.n_ranked == ballots.size - 1)
        offers, n = np.bincount(ballots.item), len(ballots.items)
        alone = (ballots.n_ranked > 0) & ~ballots.in_tie[ballots.starts]
        first = np.bincount(ballots.item[ballots.starts], alone, n)
        last = np.bincount(ballots.item[ballots.starts + ballots.size - 1], whole, n)
        one_sided = ballots.items[(first == offers) | (last == offers)]
        if self.settings["method"] == "laplace" and len(one_sided) and not self._tastes:
            caveats.append(
                Caveat.ONE_SIDED_ITEMS(
                    f"Laplace's intervals are too narrow for {listing(one_sided)}, which always "
                    "came first or always last. NUTS gets them right."
                )
            )
        if self._record("raters_alike", False) and not self._tastes and not self.has_own_model:
            said = "Each rater's ballots are alike, which makes these intervals too narrow."
            how = {"fit": "laplace"} if self.settings["method"] == "mle" else {}
            remedy = use("To allow for that", **how, varies_by="rater")
            caveats.append(Caveat.UNMODELLED_TASTES(said, remedy, by="rater"))
        return caveats

    @property
    def methods(self) -> str:
        if self.has_own_model:
            return f"{self._own_model_sentence()} {self._sampled_by()}"
        model = "Strengths were estimated in a Plackett–Luce model (Luce 1959; Plackett 1975)"
        model += " that summed over the orders within each tie" * ("tied" in self.group("input"))
        model += ", with a normal effect for each rater and item" if self._tastes else ""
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
            known = replace(ballots, weight=weight)
            found = taste_peak(Tastes.of(known), priors) if self._tastes else None
            peak = found.peak if found else posterior_peak(known, priors["scale"])
            a, b, covariance = votes.a[rows], votes.b[rows], peak.root @ peak.root.T
            variance = covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]
            variance += 2 * found.sd**2 if found else 0
            gap = peak.strength[a] - peak.strength[b]
            return np.asarray(expit(gap / np.sqrt(1 + np.pi * variance / 8)))

        return {self.title if self._function is None else OWN: refit}

    @property
    def _source(self) -> Ballots:
        return self.ballots

    def _build_model(self) -> Any:
        varies_by: Any = "rater" if self._tastes else None
        return build_plackett_luce_model(self.ballots, varies_by=varies_by, priors=self.priors)

    @cached_property
    def _tastes(self) -> Tastes | None:
        return Tastes.of(self.ballots) if self.settings.get("varies_by") else None

    def _cluster_labels(self, by: str) -> pd.Index:
        return Tastes.of(self.ballots).raters.rename(by)

    def _top_variables(self) -> dict[str, Floats]:
        posterior, found = self.group("posterior"), dict(super()._top_variables())
        sampled = "rater_taste_sd" in posterior and self.priors
        return found | ({"taste": pooled(posterior["rater_taste_sd"])} if sampled else {})

    def _free_variables(self) -> dict[str, xr.DataArray]:
        posterior, estimate = self.group("posterior"), self.group("estimate")
        if "scale" in posterior:
            return {}
        zero = 0 * posterior["strength"].isel(item=0, drop=True)
        free = {"scale": zero + min(float(estimate["scale"]), 1e3)}
        if self._tastes:
            free["rater_taste_sd"] = zero + float(estimate["rater_taste_sd"])
            free["rater_unit"] = posterior["rater_taste"] / free["rater_taste_sd"]
        return free

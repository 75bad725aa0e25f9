"""The result of `plackett_luce`."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.lineups import Lineups
from rankdepth.display.text import paragraph
from rankdepth.errors import listing
from rankdepth.findings import Caveat, Finding, use
from rankdepth.inference.draws import pooled
from rankdepth.inference.priors import default_families, from_tables
from rankdepth.models.plackett_luce.laplace import Raters, marginal_peak, posterior_peak
from rankdepth.models.plackett_luce.model import (
    PLACKETT_LUCE_PRIORS,
    Slots,
    build_plackett_luce_model,
    draw_orders,
)
from rankdepth.models.ratings import terms
from rankdepth.models.ratings.links import Davidson, mean_chances
from rankdepth.models.ratings.strengths import OWN, Refit, StrengthResult, by_strength
from rankdepth.models.ratings.wording import fitted_by, leader, rivals, taste_sizes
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

    @cached_property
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
        return self._with_verdicts(leader(self))

    @property
    def details(self) -> str:
        return paragraph(rivals(self), taste_sizes(self))

    def _caveats(self) -> list[Finding]:
        ballots, caveats, has_tastes = self.ballots, [], self.settings.get("varies_by")
        whole = ballots.has_worst | (ballots.n_ranked == ballots.size - 1)
        offers, n = np.bincount(ballots.item), len(ballots.items)
        alone = (ballots.n_ranked > 0) & ~ballots.in_tie[ballots.starts]
        first = np.bincount(ballots.item[ballots.starts], alone, n)
        last = np.bincount(ballots.item[ballots.starts + ballots.size - 1], whole, n)
        one_sided = ballots.items[(first == offers) | (last == offers)]
        if self.settings["method"] == "laplace" and len(one_sided) and not has_tastes:
            caveats.append(
                Caveat.ONE_SIDED_ITEMS(
                    f"Laplace's intervals are too narrow for {listing(one_sided)}, which always "
                    "came first or always last. NUTS gets them right."
                )
            )
        if self._record("raters_alike", False) and not has_tastes and not self.has_own_model:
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
        if "tied" in self.group("input"):
            model += " that summed over the orders within each tie"
        if self._tastes:
            model += ", with a normal effect for each rater and item"
        return fitted_by(self, model)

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
            if self.settings.get("marginal"):
                peak = marginal_peak(Raters.of(known), priors)[0]
            else:
                peak = posterior_peak(known, priors, Raters.of(known) if self._tastes else None)
            pairs = terms.strengths(Lineups.of(votes.a[rows], votes.b[rows]), len(ballots.items))
            taste = peak.scales.get("rater_taste_sd", 0)
            variance = pairs.variance(peak.sd(pairs.name) ** 2 + taste**2)
            gap, chances = pairs.gap(peak.effects), partial(Davidson(False).chances, own=None)
            return mean_chances(chances, gap, variance)[:, 0]

        if self._function is not None and self._record("own_terms", False):
            return {}
        return {self.title if self._function is None else OWN: refit}

    @property
    def _source(self) -> Ballots:
        return self.ballots

    def _build_model(self) -> Any:
        varies_by: Any = "rater" if self._tastes else None
        return build_plackett_luce_model(self.ballots, varies_by=varies_by, priors=self.priors)

    @cached_property
    def _tastes(self) -> Raters | None:
        return Raters.of(self.ballots) if self._fitted_tastes else None

    def _cluster_labels(self, by: str) -> pd.Index:
        return Raters.of(self.ballots).labels.rename(by)

    def _top_variables(self) -> dict[str, Floats]:
        posterior, found = self.group("posterior"), dict(super()._top_variables())
        sampled = "rater_taste_sd" in posterior and self.priors
        return found | ({"taste": pooled(posterior["rater_taste_sd"])} if sampled else {})

    def _free_variables(self) -> dict[str, xr.DataArray]:
        posterior, estimate = self.group("posterior"), self.group("estimate")
        free = {}
        if "scale" not in posterior:
            zero = 0 * posterior["strength"].isel(item=0, drop=True)
            free["scale"] = zero + min(float(estimate.get("scale", np.inf)), 1e3)
        if self._tastes:
            free["rater_unit"] = posterior["rater_taste"] / posterior["rater_taste_sd"]
        return free

"""The second step: from one end's draws of the model average to what a result says of K.

It needs only what a file holds, so that another rule can be applied with no sampling.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from rankdepth.arrays import Ints
from rankdepth.data.penalties import Stages
from rankdepth.data.shared_ties import SharedTies
from rankdepth.inference.draws import pooled
from rankdepth.models.depth.answers import answered, ranks_all
from rankdepth.models.depth.posterior import ANSWERS, THROUGHOUT, pmf_of, with_depths
from rankdepth.models.depth.rule import Rule
from rankdepth.models.depth.spec import DepthSpec
from rankdepth.ranks import discrete_summary

#: The variables that a decision makes.
DECIDED = ["k", "k_by_list", "answer", "answer_by_list"]


@dataclass(frozen=True)
class Decision:
    """One end's picks, and the rule. With no rule, K is where the model's head ends."""

    spec: DepthSpec
    #: The stages with no cut between the ends.
    whole: Sequence[Stages]
    ties: SharedTies
    end: str
    rule: Rule | None
    seed: int

    def draws(self, draws: xr.Dataset) -> xr.Dataset:
        """From draws with a `head_end` to those with K, and each list's answer."""
        head_end = pooled(draws["head_end"]).astype(np.int64)
        draws = with_depths(self.spec, draws.drop_vars(DECIDED, errors="ignore"), head_end)
        if self.rule:
            rng = np.random.default_rng([self.seed, self.end == "bottom"])
            draws = answered(self.spec, self.whole, draws, self.rule, rng)
        depths = [draws[name] for name in DECIDED[:2] if name in draws and self.ties]
        return draws.assign({k.name: k.copy(data=self._in_whole(k.values)) for k in depths})

    def group(self, group: xr.Dataset, draws: xr.Dataset) -> xr.Dataset:
        """Add the posterior of K to the group of `depth_group`, from what `draws` gave."""
        spec, head_end = self.spec, pooled(draws["head_end"]).astype(np.int64)
        k = pooled(draws["k_by_list" if spec.many else "k"]).reshape(head_end.shape)
        group = group.drop_vars(["k_pmf", "k_pmf_by_list"], errors="ignore")
        size = max(
            group.sizes["k"], int(self._in_whole(np.array(spec.n_stages))) + 1, int(k.max()) + 1
        )
        group = group.reindex(k=np.arange(size), fill_value=0)
        by_list, full = pmf_of(k, size), group["head_fills_room"].values
        if np.array_equal(k, self._in_whole(head_end)):
            # A model's own sum over K is smoother than a count of draws, where it still holds.
            stages = np.arange(spec.n_stages + 1)
            own = group["head_pmf"].values[:, stages]
            by_list = np.array([np.bincount(self._in_whole(stages), row, size) for row in own])
        if self.rule:
            answers = pmf_of(pooled(draws["answer_by_list"]), len(ANSWERS))
            overall = pmf_of(pooled(draws["answer"])[:, None], len(ANSWERS))[0]
            short = [
                not ranks_all(own) and len(own.low) == len(uncut.low)
                for own, uncut in zip(spec.lists, self.whole, strict=True)
            ]
            full = (answers[:, THROUGHOUT] >= 0.5) | (full & short & (by_list[:, 0] < 0.5))
            group = group.assign(
                p_answer=("answer", overall), p_answer_by_list=(("list", "answer"), answers)
            ).assign_coords(answer=np.array(ANSWERS, object))
        pmf = by_list.mean(axis=0)
        if spec.many and not spec.directions:
            pmf = pmf_of(pooled(draws["k"])[:, None], size)[0]
        return group.assign(
            k_pmf=("k", pmf),
            k_pmf_by_list=(("list", "k"), by_list),
            fills_room=("list", full),
            k_above=int(self.ties.capped(self.end).sum()),
        )

    def floors(self, short: xr.Dataset) -> xr.Dataset:
        """K and its interval by floor, from the draws of the short fits."""
        rows = []
        for i, floor in enumerate(short["floor"].values):
            other = replace(self, spec=replace(self.spec, floor=float(floor)))
            own = other.draws(short.isel(floor=i, drop=True))
            rows.append(discrete_summary(pooled(own["k"]), 0.9))
        table = np.reshape(rows, (-1, 3)).astype(np.int64).T
        names = ("floor_k", "floor_low", "floor_high")
        columns = {name: ("floor", values) for name, values in zip(names, table, strict=True)}
        return xr.Dataset(columns, {"floor": short["floor"].values})

    def _in_whole(self, depth: Ints) -> Ints:
        return np.asarray(self.ties.depth(depth, self.end))

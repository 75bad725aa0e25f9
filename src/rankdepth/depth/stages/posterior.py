"""The depth model's draws as labelled variables, and the curves that they imply."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr
from scipy.special import logit

from rankdepth.arrays import Floats, Ints
from rankdepth.depth.stages.cliff_accelerator.resolve import Curves, curves_at
from rankdepth.depth.stages.cliff_accelerator.sample import DepthDraws
from rankdepth.depth.stages.spec import CONTRAST, N_KNOTS, DepthSpec, positions
from rankdepth.inference.sampling import pooled


def label_draws(
    spec: DepthSpec, draws: DepthDraws, chains: int, rng: np.random.Generator
) -> xr.Dataset:
    """Name the parameters, and draw the two variances that the sampler had integrated out."""
    part = {name: draws.points[:, place] for name, place in spec.layout.items()}
    curves = curves_at(spec, draws.points)

    def variance(name: str) -> Floats:
        prior, values = spec.priors[f"{name}_variance"], part[name]
        rate: Floats = prior["beta"] + (values**2).sum(axis=1) / 2
        return rate / rng.gamma(prior["alpha"] + values.shape[1] / 2, size=len(values))

    variables: dict[str, tuple[tuple[str, ...], Floats | Ints]] = {
        "k": ((), draws.depth[:, 0]),
        "level": ((), part["level"][:, 0]),
        "slope": ((), part["slope"][:, 0]),
        "wiggle": (("step",), part["wiggle"]),
        "wiggle_variance": ((), variance("wiggle")),
    }
    if spec.strays:
        variables["stray"] = (("list",), curves.stray)
    if spec.background:
        variables["background"] = (("list",), curves.background)
    if spec.many:
        centre = np.exp(curves.centre) - spec.priors["depth"]["offset"]
        most_agree = np.mean(draws.depth > 0, axis=1) >= 0.5
        variables |= {
            "k": ((), (np.clip(centre.round(), 1, spec.n_stages) * most_agree).astype(np.int64)),
            "k_by_list": (("list",), draws.depth),
            "deviation": (("list", "knot"), part["deviation"].reshape(len(centre), -1, N_KNOTS)),
            "deviation_variance": ((), variance("deviation")),
            "depth_centre": ((), curves.centre),
            "depth_spread": ((), curves.spread),
        }
    return xr.Dataset(
        {
            name: (("chain", "draw", *dims), values.reshape(chains, -1, *values.shape[1:]))
            for name, (dims, values) in variables.items()
        }
    )


@dataclass(frozen=True)
class EndPosterior:
    """One end's draws, with the model that gives them their meaning."""

    spec: DepthSpec
    variables: xr.Dataset

    @cached_property
    def depth(self) -> Ints:
        """K by draw and list."""
        values = pooled(self.variables["k_by_list" if self.spec.many else "k"])
        return values.reshape(len(values), -1).astype(np.int64)

    @cached_property
    def curves(self) -> Curves:
        """The continuous parameters."""
        low, high = self.spec.centre_range
        unconstrain = {
            "stray": logit,
            "background": np.log,
            "depth_spread": np.log,
            "depth_centre": lambda centre: logit((centre - low) / (high - low)),
        }
        columns = [
            unconstrain.get(name, np.asarray)(pooled(self.variables[name])).reshape(
                len(self.depth), -1
            )
            for name in self.spec.layout
            if name in self.variables
        ]
        return curves_at(self.spec, np.hstack(columns))

    def some_draws(self, count: int) -> Ints:
        """About `count` draws, evenly spread."""
        return np.arange(0, len(self.depth), max(len(self.depth) // count, 1))

    def head_strength(self, each: int, stage: Ints, draws: Ints) -> Floats:
        """λ by draw and stage, had the stage been in the head."""
        stages, curves = self.spec.lists[each], self.curves
        basis = self.spec.dense_basis(self._positions[each][stage - 1])
        excess = stages.remaining[stage - 1] * np.exp(
            np.minimum(curves.knots[draws, each] @ basis.T, 50)
        )
        return np.asarray(
            self.spec.floor + CONTRAST * curves.background[draws, each, None] + excess
        )

    def strength(self, each: int, stage: Ints, draws: Ints) -> Floats:
        """λ by draw and stage: the curve down to K, and the background after it."""
        in_head = stage <= self.depth[draws, each, None]
        tail = self.curves.background[draws, each, None]
        return np.where(in_head, self.head_strength(each, stage, draws), tail)

    def band(self, each: int, levels: list[float], stage: Ints) -> Floats:
        """Quantiles of θ, by level and stage."""
        draws = self.some_draws(1000)
        chunks = np.array_split(stage, len(stage) // 2000 + 1)
        strength = [
            np.quantile(self.strength(each, chunk, draws), levels, axis=0) for chunk in chunks
        ]
        return np.asarray(np.hstack(strength) / self.spec.lists[each].remaining[stage - 1])

    def depth_at(self, each: int, strength: float, n_items: int) -> Ints:
        """For each draw, the stage that best parts those at least this strong from the rest."""
        draws, depth = np.arange(len(self.depth)), self.depth[:, each]
        best, best_score, score = np.zeros_like(depth), np.zeros(len(depth)), np.zeros(len(depth))
        stages = np.arange(1, depth.max() + 1)
        stages = (
            stages if len(stages) <= 4000 else np.unique(np.geomspace(1, len(stages), 8000).round())
        )
        # With a cut, the model's strengths count only the items on its own side.
        remaining = self.spec.lists[each].remaining
        needed = strength * np.minimum(remaining / (n_items - np.arange(len(remaining))), 1)
        reached = 0
        for chunk in np.array_split(stages.astype(np.int64), len(stages) // 500 + 1):
            if not len(chunk):
                break
            within = np.minimum(np.append(reached, chunk), depth[:, None])
            votes = np.where(
                self.head_strength(each, chunk, draws) >= needed[chunk - 1], 1, -1
            ) * np.diff(within)
            running = score[:, None] + votes.cumsum(axis=1)
            better = running.max(axis=1) > best_score
            best[better] = within[draws, running.argmax(axis=1) + 1][better]
            best_score, score, reached = (
                np.maximum(best_score, running.max(axis=1)),
                running[:, -1],
                chunk[-1],
            )
        everywhere = self.curves.background[:, each] >= needed[0]
        return np.where(everywhere, len(self.spec.lists[each].low), best)

    @cached_property
    def _positions(self) -> list[Floats]:
        return [positions(stages) for stages in self.spec.lists]

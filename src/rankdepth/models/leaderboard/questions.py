"""The model of results question by question, and its result.

The questions' difficulties, and whatever else models share on a question, are summed out. What is
left is the covariance of the models' shares, which the questions themselves measure.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.classical.leaderboard.shares import Shares, sampled_from
from rankdepth.data.scores import Scores
from rankdepth.display.text import show_share
from rankdepth.errors import listing
from rankdepth.inference.arguments import arguments, like_size, padded
from rankdepth.inference.compiling import Recipe
from rankdepth.inference.effects import centred, effect_arrays, zero_sum
from rankdepth.inference.priors import PriorOverrides, Priors, resolve_priors
from rankdepth.models.leaderboard.model import LEADERBOARD_PRIORS
from rankdepth.models.leaderboard.result import BayesLeaderboard

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Here they are in log-odds of a right answer.
QUESTION_PRIORS: Priors = {name: LEADERBOARD_PRIORS[name] for name in ("level", "model_sd")}


@dataclass(frozen=True)
class QuestionSpec:
    """The shares as the model sees them."""

    source: Scores
    priors: Priors
    #: Whether the model is padded to one of a few sizes, for compiling.
    template: bool = False

    @classmethod
    def of(cls, scores: Scores, priors: PriorOverrides) -> "QuestionSpec":
        """For one condition's scores."""
        return cls(scores, resolve_priors(QUESTION_PRIORS, priors))

    @cached_property
    def seen(self) -> tuple[Floats, Floats]:
        """The shares as angles, with half a question more right and wrong, and their covariance.

        On this scale the error stays near normal up to a share of 0 or 1.
        """
        shares = Shares.of(self.source)
        n, freedom = len(shares.unit), max(shares.freedom, 3)
        share = (n * shares.share + 0.5) / (n + 1)
        covariance = shares.covariance * freedom / (freedom - 2) + np.eye(len(share)) / n**2 / 2
        slope = 1 / np.sqrt(4 * share * (1 - share))
        return np.arcsin(np.sqrt(share)), covariance * np.outer(slope, slope)

    @cached_property
    def arrays(self) -> dict[str, Any]:
        """The model's arguments."""
        angles, covariance = self.seen
        size = like_size(len(angles), 12) if self.template else len(angles)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        information = (whitening**2).sum(axis=0) * (np.sin(2 * angles) / 4) ** 2
        arrays = {"angle": padded(angles, size), "whitening": padded(whitening, size, size)}
        return arrays | effect_arrays("model_effect", information, size)

    def to_sample(self) -> Recipe:
        """The model in the form that compiles least often."""
        template, coords = replace(self, template=True), {"model": list(self.source.models)}
        return Recipe(model_of, template, (), template.arrays, coords, self.priors)


def model_of(spec: QuestionSpec) -> Any:
    """The built-in model of these shares."""
    import pymc as pm
    import pytensor.tensor as pt

    arrays = spec.arrays
    models = range(len(arrays["angle"])) if spec.template else list(spec.source.models)
    with pm.Model(coords={"model": models}) as model:
        level, sd = (spec.priors[name].variable(name) for name in QUESTION_PRIORS)
        ability = level + centred(zero_sum("model_effect", sd, ("model",), arrays), arrays)
        pm.Deterministic("score", pm.math.invlogit(ability), dims="model")
        angle = pt.arctan(pt.exp(ability / 2))
        if spec.template:
            data = arguments({name: arrays[name] for name in ("angle", "whitening")})
            misses = (data["whitening"] * (data["angle"] - angle)).sum(axis=1)
            pm.Potential("shares", -(misses**2) / 2)
        else:
            seen, root = spec.seen[0], np.linalg.cholesky(spec.seen[1])
            pm.MvNormal("shares", angle, chol=root, observed=seen, dims="model")
    return model


class BayesQuestionLeaderboard(BayesLeaderboard):
    """The posterior of each model's share correct on questions like these, and of its rank."""

    kind = "bayes_question_leaderboard"

    @property
    def answer(self) -> str:
        table = self.summary()
        lead, gap = table.iloc[0], 100 * self._gap(*table.index[:2])
        low, high = np.quantile(gap, [0.05, 0.95])
        return (
            f"{listing(table.index[:1])} gets the most right of the {len(table):,} models: an "
            f"estimated {lead['score']:.1%} of such questions (90% interval {lead['low']:.1%} to "
            f"{lead['high']:.1%}), from "
            f"{self.group('input').sizes['dataset']:,} questions. Its probability of truly being "
            f"best is {show_share(lead['p_best'])}. {self._rivals}Its lead over "
            f"{listing(table.index[1:2])} is {gap.mean():.1f} percentage points (90% interval "
            f"{low:.1f} to {high:.1f}). {sampled_from(self.scores)}"
        )

    @property
    def methods(self) -> str:
        model = (
            "The models' shares correct were taken as jointly normal on the arcsine scale, with "
            "the covariance that their answers to the same questions gave, under a hierarchical "
            f"prior. {sampled_from(self.scores)}"
        )
        return f"{self._own_model_sentence() if self.has_own_model else model} {self._sampled_by()}"

    def plot(self) -> "Figure":
        """The shares correct with their 90% intervals."""
        return self._figure("share correct")

    def _build_model(self) -> Any:
        return model_of(QuestionSpec.of(self.scores, self.priors))

    def _free_variables(self) -> dict[str, xr.DataArray]:
        return {}

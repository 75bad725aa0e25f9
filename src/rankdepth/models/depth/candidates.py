"""The four forms of the depth model, each with or without a head, weighed by their evidence.

A form is a cliff or a fade, over noise or over a background. With many lists, a form's
evidence is the product of its evidence on each list alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.inference.engines import pymc_engine
from rankdepth.inference.modes import Mode
from rankdepth.inference.nuts import Effort
from rankdepth.models.depth.cliff_accelerator.modes import find_modes, likeliest_depths
from rankdepth.models.depth.cliff_accelerator.sample import cliff_evidence, sample_depth
from rankdepth.models.depth.fade_accelerator.sample import (
    clearly_fades,
    fade_evidence,
    fade_modes,
    sample_fade,
)
from rankdepth.models.depth.headless import Headless, headless
from rankdepth.models.depth.model import model_of
from rankdepth.models.depth.points import fades_at
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.spec import DepthSpec
from rankdepth.models.depth.through_pymc import sample_pymc

#: A form, or a fade's head, that is less probable than this is not sampled.
NEGLIGIBLE = 0.01
#: The prior odds of the shapes. Real lists fade, and a short fade taken for a cliff gets an
#: interval that is too narrow. The reverse mistake costs little.
_ODDS = {"cliff": 1.0, "fade": 3.0}
#: Those of the tails. At even odds, chance passes for a faint correlation in 8% of unrelated pairs.
_ODDS |= {"noise": 3.0, "background": 1.0}


class Evidence(NamedTuple):
    """What one list says of one form."""

    log_evidence: float
    p_headless: float
    without_head: Headless | None = None
    #: Of a fade: whether it has a head whose fall no cliff can match.
    wide: bool = False


@dataclass(frozen=True, eq=False)
class Candidate:
    """One form of the model, for lists that are fitted together."""

    spec: DepthSpec

    @property
    def form(self) -> tuple[str, str]:
        """The shape and the tail."""
        return self.spec.shape, "background" if self.spec.background else "noise"

    @cached_property
    def evidence(self) -> list[Evidence]:
        """By list. Its seed is fixed, so that a fit's seed cannot tip a choice."""
        spec, rng = self.spec, np.random.default_rng(0)
        if spec.many:
            return [each.evidence[0] for each in self._alone]
        if spec.shape == "cliff":
            return [Evidence(*cliff_evidence(spec, self._modes, rng))]
        p_zero, without = spec.priors["depth"]["p_zero"], headless(spec)
        with np.errstate(divide="ignore"):
            terms = np.log([p_zero, 1 - p_zero])
        terms += [without.log_evidence, fade_evidence(spec, self._modes, rng)]
        chance = float(softmax(terms)[0])
        wide = chance < NEGLIGIBLE and clearly_fades(spec, self._modes[0])
        return [Evidence(float(np.logaddexp(*terms)), chance, without, wide)]

    @property
    def log_evidence(self) -> float:
        """Over all lists."""
        return sum(each.log_evidence for each in self.evidence)

    @property
    def p_headless(self) -> Floats:
        """By list, the probability of no head."""
        return np.array([each.p_headless for each in self.evidence])

    @cached_property
    def depth(self) -> Ints:
        """By list, where the head most likely ends, or 0."""
        if self.spec.shape == "cliff":
            return likeliest_depths(self.spec, self._modes[0])
        midpoint = fades_at(self._headed, self._headed_modes[0].point[None]).midpoint[0]
        return np.asarray(np.ceil(midpoint).astype(np.int64) * (self.p_headless < 0.5))

    def sample(
        self,
        engine: str,
        effort: Effort,
        rng: np.random.Generator,
        report: Callable[[float], None],
        **cliff_options: float,
    ) -> EndDraws:
        """The posterior under this form. A fade's draws lose their head as often as they should."""
        if engine != "accelerator":
            fit = sample_pymc(self._compiled, self.spec, effort, rng, report)
        elif self.spec.shape == "cliff":
            how: dict[str, Any] = {"modes": self._modes, "report": report, **cliff_options}
            fit = sample_depth(self.spec, effort, rng, **how)
        else:
            fit = sample_fade(self._headed, effort, rng, modes=self._headed_modes, report=report)
        if self.spec.shape == "cliff":
            return fit
        draws, headed = fit.variables.copy(deep=True), np.zeros(fit.stats["diverging"].shape, bool)
        for each, (_, chance, without, _) in enumerate(self.evidence):
            lost = rng.random(headed.shape) < np.where(self._silent[each], 1, chance)
            draws["midpoint"].values[lost, each], headed = 0, headed | ~lost
            if without and self.spec.background:
                draws["correlation"].values[lost, each] = without.draw(int(lost.sum()), rng)
        # With no head at all, the head's parameters only hold a place, and need not converge.
        order = rng.permutation((~headed).sum())
        for name in draws.keys() - {"midpoint", "correlation"}:
            draws[name].values[~headed] = draws[name].values[~headed][order]
        stats = fit.stats.assign(diverging=fit.stats["diverging"] & headed)
        return EndDraws.of(self.spec, draws, stats)

    @cached_property
    def _alone(self) -> list["Candidate"]:
        """With many lists, this form for each by itself."""
        lists = range(len(self.spec.lists) * self.spec.many)
        return [Candidate(self.spec.only(each)) for each in lists]

    @cached_property
    def _modes(self) -> list[Mode]:
        if self.spec.shape == "cliff":
            return find_modes(self.spec)
        return fade_modes(self.spec, [each._modes[0] for each in self._alone])

    @property
    def _silent(self) -> Any:
        """By list, whether it stays out of the model of the heads, since it hardly has one."""
        return self.p_headless > 1 - NEGLIGIBLE

    @cached_property
    def _headed(self) -> DepthSpec:
        pairs = zip(self.spec.lists, self._silent, strict=True)
        return replace(self.spec, lists=tuple(_unseen(s) if silent else s for s, silent in pairs))

    @cached_property
    def _headed_modes(self) -> list[Mode]:
        return fade_modes(self._headed) if self._silent.any() else self._modes

    @cached_property
    def _compiled(self) -> Any:
        return pymc_engine(model_of(self.spec if self.spec.shape == "cliff" else self._headed))


def candidates(spec: DepthSpec, forms: Sequence[tuple[str, str]]) -> list[Candidate]:
    """These forms of one model."""
    return [Candidate(replace(spec, shape=s, background=t == "background")) for s, t in forms]


def weights(choices: Sequence[Candidate]) -> Floats:
    """The posterior probability of each."""
    if len(choices) == 1:
        return np.ones(1)
    fades = sorted((c for c in choices if c.spec.shape == "fade"), key=lambda c: -c.log_evidence)
    # A cliff is slow to weigh, and has no chance against a wide fade.
    rivals = fades if fades and any(each.wide for each in fades[0].evidence) else choices
    evidence = [c.log_evidence if c in rivals else -np.inf for c in choices]
    return np.asarray(
        softmax(evidence + np.log([_ODDS[c.form[0]] * _ODDS[c.form[1]] for c in choices]))
    )


def leading(choices: Sequence[Candidate]) -> Candidate:
    """The most probable."""
    return choices[int(weights(choices).argmax())]


def _unseen(stages: Stages) -> Stages:
    """The same stages, with nothing known of their picks."""
    return stages._replace(low=0 * stages.low, width=stages.remaining)

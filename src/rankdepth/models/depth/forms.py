"""The forms of the depth model, each with or without a head, weighed by their evidence.

A form is a cliff or a fade, over noise or over a background, or else a model of the user's. With
many lists, a form's evidence is the product of its evidence on each list alone.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import softmax

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.inference.density import Effort
from rankdepth.models.depth.cliff_fit import CliffFit
from rankdepth.models.depth.fade_fit import FadeFit
from rankdepth.models.depth.headless import Headless, headless
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.shape_fit import ShapeFit
from rankdepth.models.depth.spec import DepthSpec

#: A form, or a fade's head, that is less probable than this is not sampled.
NEGLIGIBLE = 0.01
#: The variables from which a result tells one form's draws from another's.
_TELLING = {
    "cliff": {"midpoint", "log_midpoint", "width", "decay", "scatter", "correlation", "fall"},
    "fade": {"background"},
    "noise": {"background", "correlation"},
    "any": {"k", "k_by_list", "head_end", "answer", "answer_by_list"},
}
#: The variables that the blocks make, which mean the same in every form.
_SPLINE = {"level", "slope", "wiggle", "wiggle_variance"}
_OF_BLOCKS = _SPLINE | _TELLING["cliff"] | {"curve", "stray", "background"}


class Evidence(NamedTuple):
    """What one list says of one form."""

    log_evidence: float
    error: float
    p_headless: float
    without_head: Headless | None = None
    #: Of a fade: whether it has a head whose fall no cliff can match.
    wide: bool = False


@dataclass(frozen=True, eq=False)
class Form:
    """One form of the model, for lists that are fitted together."""

    name: str
    fit: ShapeFit
    #: Whether it is fitted as it stands, with no rival, not even the lack of a head.
    alone: bool = False
    #: The evidence, where there is no doubt whether there is a head.
    given: list[Evidence] | None = None

    @property
    def spec(self) -> DepthSpec:
        """The picks and the options."""
        return self.fit.spec

    @property
    def kind(self) -> tuple[str, str]:
        """The shape and the tail."""
        return self.spec.shape, "background" if self.spec.background else "noise"

    @cached_property
    def evidence(self) -> list[Evidence]:
        """By list. Its seed is fixed, so that a fit's seed cannot tip a choice."""
        if self.given:
            return self.given
        if self.spec.many and not self.alone:
            return [Form(self.name, each).evidence[0] for each in self.fit.alone]
        if self.spec.many:
            return [Evidence(np.nan, np.nan, 0.0)] * len(self.spec.lists)
        (value, error), chance = self.fit.evidence(np.random.default_rng(0))
        if self.alone or not isinstance(self.fit, FadeFit):
            return [Evidence(value, error, chance)]
        p_zero, without = self.spec.priors["depth"]["p_zero"], headless(self.spec)
        terms = np.log([p_zero, 1 - p_zero]) + np.array([without.log_evidence, value])
        chance = float(softmax(terms)[0])
        wide = chance < NEGLIGIBLE and self.fit.clearly_fades
        return [Evidence(float(np.logaddexp(*terms)), error * (1 - chance), chance, without, wide)]

    @property
    def log_evidence(self) -> float:
        """Over all lists."""
        return sum(each.log_evidence for each in self.evidence)

    @property
    def error(self) -> float:
        """The standard error of `log_evidence`."""
        return float(np.linalg.norm([each.error for each in self.evidence]))

    @property
    def p_headless(self) -> Floats:
        """By list, the probability of no head."""
        return np.array([each.p_headless for each in self.evidence])

    @cached_property
    def depth(self) -> Ints:
        """By list, where the head most likely ends, or 0."""
        if self.spec.shape == "cliff" or self.alone:
            return self.fit.likeliest
        return np.asarray(self._headed.likeliest * (self.p_headless < 0.5))

    def without_head(self) -> "Form":
        """For one list's fade: its background alone."""
        found = headless(self.spec)
        return replace(self, given=[Evidence(found.log_evidence, 0.0, 1.0, found)])

    def at_floor(self, floor: float) -> "Form":
        """This form with another floor."""
        spec, near = replace(self.spec, floor=floor), [mode.point for mode in self.fit.modes]
        # A higher floor can move a cliff far, to where it now has no mode.
        alike = spec.shape == "fade" and not spec.many
        sure = self.evidence if self.p_headless.max() < 1e-30 else None
        return replace(self, fit=replace(self.fit, spec=spec, near=near * alike), given=sure)

    def sample(
        self,
        effort: Effort,
        rng: np.random.Generator,
        report: Callable[[float], None],
        rough: bool,
        among: Sequence["Form"],
    ) -> EndDraws:
        """This form's own chains. Those of a fade have a head in every draw."""
        if self.alone:
            return self.fit.sample(effort, rng, report, rough)
        own = self.fit if self.spec.shape == "cliff" else self._headed
        fit = own.sample(effort, rng, report, rough)
        return fit._replace(variables=self._apart(fit.variables, among))

    def with_headless(self, fit: EndDraws, rng: np.random.Generator) -> EndDraws:
        """A fade's draws lose their head as often as the evidence says. That case is exact."""
        if self.alone or self.spec.shape == "cliff":
            return fit
        draws = fit.variables.copy(deep=True)
        for each, found in enumerate(self.evidence):
            chance = 1 if self._silent[each] else found.p_headless
            lost = rng.random(fit.stats["diverging"].shape) < chance
            draws["midpoint"].values[lost, each] = 0
            if found.without_head and self.spec.background:
                correlations = found.without_head.draw(int(lost.sum()), rng)
                draws["correlation"].values[lost, each] = correlations
        return EndDraws.of(self.spec, draws, fit.stats)

    def _apart(self, draws: xr.Dataset, among: Sequence["Form"]) -> xr.Dataset:
        """The user's variables, renamed where a mixture would take them for another form's."""
        if self.fit.model is None:
            return draws
        taken = {name for part in (*self.kind, "any") for name in _TELLING.get(part, ())}
        taken |= {"width", "decay"} if "ratio" in draws.dims else {"fall"}
        taken |= set() if self.spec.strays else {"stray"}
        taken |= set() if draws.keys() >= _SPLINE else _SPLINE
        models = [each.fit.model for each in among if each is not self and each.fit.model]
        taken |= {name for model in models for name in model.named_vars} - _OF_BLOCKS
        draws = draws.rename({name: f"{self.name}_{name}" for name in taken & draws.keys()})
        single = [
            n
            for n in ("midpoint", "scatter", "stray", "correlation")
            if n in draws and draws[n].ndim == 2
        ]
        return draws.assign({name: draws[name].expand_dims("list", -1) for name in single})

    @property
    def _silent(self) -> Floats:
        """By list, whether it stays out of the model of the heads, since it hardly has one."""
        return self.p_headless > 1 - NEGLIGIBLE  # type: ignore[return-value]

    @cached_property
    def _headed(self) -> ShapeFit:
        if not self._silent.any():
            return self.fit
        pairs = zip(self.spec.lists, self._silent, strict=True)
        lists = tuple(_unseen(stages) if silent else stages for stages, silent in pairs)
        return replace(self.fit, spec=replace(self.spec, lists=lists), near=())


def shape_fit(spec: DepthSpec, model: object = None) -> ShapeFit:
    """The way to fit these picks' shape."""
    return FadeFit(spec, model) if spec.shape == "fade" else CliffFit(spec, model)


def built_in_forms(spec: DepthSpec, kinds: Iterable[tuple[str, str]]) -> list[Form]:
    """The forms of these shapes and tails."""
    return [
        Form(f"{s} over {t}", shape_fit(replace(spec, shape=s, background=t == "background")))
        for s, t in kinds
    ]


def prior_weights(choices: Sequence[Form]) -> Floats:
    """The user's form is as likely at first as the built-in one of its shape and tail."""
    prior = choices[0].spec.priors["form"]
    chance = {"cliff": prior["p_cliff"], "background": prior["p_background"]}
    chance |= {"fade": 1 - chance["cliff"], "noise": 1 - chance["background"]}
    odds = np.array([chance[each.kind[0]] * chance[each.kind[1]] for each in choices])
    return np.asarray(odds / odds.sum())


def rivals(choices: Sequence[Form]) -> list[Form]:
    """The forms worth weighing. A built-in cliff is slow, and has no chance against a wide fade."""
    fades = [each for each in choices if each.spec.shape == "fade"]
    if (
        choices[1:]
        and fades
        and any(e.wide for e in max(fades, key=lambda c: c.log_evidence).evidence)
    ):
        return [each for each in choices if each in fades or each.fit.model is not None]
    return list(choices)


def weights(choices: Sequence[Form]) -> Floats:
    """The posterior probability of each."""
    if len(choices) == 1:
        return np.ones(1)
    weighed = rivals(choices)
    evidence = [each.log_evidence if each in weighed else -np.inf for each in choices]
    return np.asarray(softmax(evidence + np.log(prior_weights(choices))))


def weight_error(choices: Sequence[Form]) -> float:
    """The largest standard error that the evidence's own gives to the weight of a form."""
    shares = weights(choices)
    errors = [form.error if share else 0 for form, share in zip(choices, shares, strict=True)]
    slopes = np.diag(shares) - np.outer(shares, shares)
    return float(np.linalg.norm(slopes * np.nan_to_num(errors), axis=1).max())


def leading(choices: Sequence[Form]) -> Form:
    """The most probable."""
    return choices[int(weights(choices).argmax())]


def _unseen(stages: Stages) -> Stages:
    """The same stages, with nothing known of their picks."""
    return stages._replace(low=0 * stages.low, width=stages.remaining)

"""Weigh the forms of the model by their evidence, sample those that matter, and average them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import softmax

from rankdepth.arrays import Floats, Ints
from rankdepth.inference.density import Effort
from rankdepth.inference.diagnostics import Diagnostics, diagnose
from rankdepth.inference.evidence import (
    Integral,
    Round,
    bridge_evidence,
    laplace_evidence,
    log_evidence,
    log_mean,
)
from rankdepth.inference.fit import Run, run_chains, until_trusted
from rankdepth.inference.modes import draw_near
from rankdepth.models.depth.draws import draws_of
from rankdepth.models.depth.picks import FLOOR, Picks
from rankdepth.models.depth.posterior import Mixture
from rankdepth.models.depth.priors import DEPTH_PRIORS
from rankdepth.models.depth.target import (
    Form,
    Target,
    clearly_fades,
    cliff_target,
    fade_target,
    refined,
)

NO_AGREEMENT = "no agreement"
#: Below this weight, a form gets no draws.
_NEGLIGIBLE = 0.002
#: Below this, it gets weighted draws in the place of chains.
_MINOR = 0.05
#: Laplace's method is not out by this much, so a form that far behind has no chance.
_MARGIN = 10.0
#: Variables along these dimensions only restate the parameters that are checked.
_TABLE_DIMS = {"curve_stage", "block"}
_UNKNOWN = Integral(np.nan, np.nan)


class Chains(NamedTuple):
    """One form's own draws, and their checks."""

    variables: xr.Dataset
    stats: xr.Dataset
    diagnostics: Diagnostics
    #: What a result records of the sampling.
    record: dict[str, Any]
    #: The standard deviation, over the posterior, of a cliff's error from pooling its picks.
    block_error: float = 0.0


class Weighed(NamedTuple):
    """A form, as far as a fit has taken it. One that was passed over has no target."""

    form: Form
    target: Target | None = None
    #: The log Bayes factor over unrelated lists. From Laplace's method alone it has no error.
    evidence: Integral = _UNKNOWN
    #: What turns the log integral of the target's density into that.
    offset: float = 0.0
    rounds: Sequence[Round] = ()
    chains: Chains | None = None


def built_in_forms(picks: Picks, kinds: Sequence[tuple[str, str]], alone: bool) -> list[Form]:
    """The forms of these shapes and tails."""
    return [
        Form(f"{shape} over {tail}", replace(picks, shape=shape, tail=tail), alone=alone)
        for shape, tail in kinds
    ]


def weigh(forms: Sequence[Form], rng: np.random.Generator, every: bool = False) -> list[Weighed]:
    """Each form's evidence, as closely as its weight needs, or closely for `every` form."""
    targets = {form: fade_target(form) for form in forms if form.picks.shape == "fade"}
    lead = max(targets.values(), key=lambda each: laplace_evidence(each.modes), default=None)
    # All fades count the picks in the same bins, and so lose the same against a cliff.
    lost = _lost_by_pooling(lead, draw_near(lead.modes, 10, rng, 0.5)) if lead else 0.0
    no_cliff = lead and _roughly(lead, lost).evidence.value > _MARGIN and clearly_fades(lead, rng)
    if every or not no_cliff:
        targets |= {form: cliff_target(form) for form in forms if form.picks.shape == "cliff"}
    rough = [_roughly(targets[form], lost) if form in targets else Weighed(form) for form in forms]
    values = np.append([each.evidence.value for each in rough], 0)
    close = values > np.nanmax(values) - _MARGIN
    # A form with no close rival gets its evidence from its chains. A cliff needs finer blocks.
    return [
        _closely(each, rng)
        if every or (near and (close.sum() > 1 or each.form.picks.shape == "cliff"))
        else each
        for each, near in zip(rough, close, strict=False)
    ]


def prior_weights(forms: Sequence[Form]) -> Floats:
    """By form, and last for no agreement. A user's form has the odds of its like built-in one."""
    if forms[0].alone:
        return np.array([1.0, 0.0])
    priors = forms[0].picks.priors
    cliff, background = priors["form"]["p_cliff"], priors["form"]["p_background"]
    odds = np.array([
        1 - cliff
        if form.picks.shape == "fade"
        else cliff * (background if form.picks.has_background else 1 - background)
        for form in forms
    ])  # fmt: skip
    p_zero = priors["depth"]["p_zero"]
    return np.append((1 - p_zero) * odds / odds.sum(), p_zero)


def weights(weighed: Sequence[Weighed]) -> Floats:
    """The posterior probability of each form, and last of no agreement."""
    prior = prior_weights([each.form for each in weighed])
    if weighed[0].form.alone:
        return prior
    evidence = np.nan_to_num([*(each.evidence.value for each in weighed), 0], nan=-np.inf)
    return np.asarray(softmax(evidence + np.log(prior)))


def shares(weighed: Sequence[Weighed]) -> Floats:
    """The weights, as the draws have them: forms that were not sampled have none."""
    kept = weights(weighed) * [*(each.chains is not None for each in weighed), True]
    return np.asarray(kept / kept.sum())


def weight_error(weighed: Sequence[Weighed]) -> float:
    """The largest standard error that the evidence's own gives to the weight of a form."""
    found = weights(weighed)
    errors = np.nan_to_num([*(each.evidence.error for each in weighed), 0])
    return float(np.linalg.norm((np.diag(found) - np.outer(found, found)) * errors, axis=1).max())


def sample(weighed: Sequence[Weighed], run: Run) -> list[Weighed]:
    """Give chains to the forms that carry weight, and weighted draws to minor ones.

    Chains give a better evidence, which can bring another form forward.
    """
    found = list(weighed)
    served = np.full(len(weighed), _NEGLIGIBLE)
    while (wanting := (weight := weights(found)[:-1]) >= served).any():
        i = int(np.argmax(weight * wanting))
        minor = weight[i] < _MINOR
        found[i] = _sampled(found[i], _as_minor(run) if minor else run)
        served[i] = _MINOR if minor else np.inf
    return found


def direction_weights(directions: Sequence[Sequence[Weighed]]) -> Floats:
    """The shares of a pair's two directions.

    Two fades are two views of one agreement, and count equally. An exact cliff in one direction is
    blurred in the other, so it keeps the weight that its evidence earns among the forms of both.
    """
    forms = [[each.form for each in weighed] for weighed in directions]
    evidence = [[*(each.evidence.value for each in weighed), 0] for weighed in directions]
    with np.errstate(divide="ignore"):
        log_mass = np.where(np.isnan(evidence), -np.inf, evidence) + np.log(
            list(map(prior_weights, forms))
        )
    if not np.isfinite(log_mass).any():
        return np.full(2, 0.5)
    cliffs = softmax(log_mass)[:, :-1] @ [form.picks.shape == "cliff" for form in forms[0]]
    return np.asarray(cliffs + (1 - cliffs.sum()) / 2)


def p_cliff(weighed: Sequence[Weighed], rng: np.random.Generator) -> float:
    """The probability of a cliff. Where no fade was weighed, the built-in one is weighed now."""
    every = list(weighed)
    picks = weighed[0].form.picks
    if picks.priors["depth"].dist != DEPTH_PRIORS["depth"].dist:
        # A fade cannot take that prior, so it would be no fair rival.
        return np.nan
    if all(each.form.picks.shape == "cliff" for each in weighed):
        fade = built_in_forms(replace(picks, floor=FLOOR), [("fade", "background")], alone=False)
        every = [w._replace(form=replace(w.form, alone=False)) for w in every] + weigh(fade, rng)
    return float(weights(every)[:-1] @ [each.form.picks.shape == "cliff" for each in every])


def common_length(parts: Sequence[Sequence[Weighed]], otherwise: int) -> int:
    """The draws in each chain of the averages, if no draw is to be used twice."""
    lengths = [
        (each.chains.diagnostics.draws, share)
        for part in parts
        for each, share in zip(part, shares(part), strict=False)
        if each.chains and share
    ]
    longest = max(otherwise, *(n for n, _ in lengths), 0)
    return min([longest, *(int(n / share + 1e-6) for n, share in lengths)])


def average(
    weighed: Sequence[Weighed], shape: tuple[int, int], rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """For each draw of so many chains of a length: its form, and its place among that form's.

    The forms are interleaved at random, and each gives evenly spaced draws in their order.
    """
    n_chains, length = shape
    counts = np.diff(np.round(length * shares(weighed).cumsum()), prepend=0).astype(np.int64)
    form = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    form_draw = np.zeros(shape, np.int64)
    for i, each in enumerate(weighed):
        if each.chains and counts[i]:
            n = each.chains.diagnostics.draws
            within = np.arange(counts[i]) * n // counts[i]
            form_draw[:, form == i] = within + n * np.arange(n_chains)[:, None]
    return np.tile(form, n_chains), form_draw.ravel()


def typical_depth(weighed: Weighed) -> float:
    """The median K of a form by itself, over its lists. It is NaN for one that was passed over."""
    rng = np.random.default_rng(0)
    target = weighed.target
    if weighed.chains:
        variables = weighed.chains.variables
        variables = variables.isel(draw=slice(None, None, variables.sizes["draw"] // 100 + 1))
    elif target and weighed.rounds:
        variables = target.variables(draw_near(target.modes[:1], 20, rng, 0.3)[None], rng)
    else:
        return np.nan
    return float(np.median(depths_of(variables, weighed.form.picks)))


def depths_of(variables: xr.Dataset, picks: Picks) -> Ints:
    """K by draw and list, from one form's variables."""
    lists = [draws_of(variables, stages, i) for i, stages in enumerate(picks.lists)]
    return np.transpose([Mixture.of_one(own).curve().depth() for own in lists])


def checked(variables: xr.Dataset, target: Target) -> xr.Dataset:
    """The variables whose chains must converge: all but the tables that restate the free ones."""
    free = target.density.layout.places
    tables = [n for n, x in variables.items() if n not in free and _TABLE_DIMS & set(x.dims)]
    return variables.drop_vars(tables).reset_coords(drop=True)


def _roughly(target: Target, lost_by_fades: float) -> Weighed:
    picks = target.form.picks
    offset = (lost_by_fades if picks.shape == "fade" else 0) - picks.uniform_logp
    evidence = Integral(laplace_evidence(target.modes) + offset, np.nan)
    return Weighed(target.form, target, evidence, offset)


def _closely(rough: Weighed, rng: np.random.Generator) -> Weighed:
    assert rough.target is not None
    is_cliff = rough.form.picks.shape == "cliff"
    target = refined(rough.target, rng) if is_cliff else rough.target
    found = log_evidence(target.density, target.modes, rng)
    offset = rough.offset + (_lost_by_pooling(target, found.points[:10]) if is_cliff else 0)
    evidence = Integral(found.value + offset, found.error)
    return Weighed(rough.form, target, evidence, offset, found.rounds)


def _lost_by_pooling(target: Target, points: Floats) -> float:
    # Each point costs a pass over all the picks.
    count = int(np.clip(100_000 // target.form.picks.n_stages, 2, len(points)))
    return log_mean(target.pooling_error(points[:count])).value


def _as_minor(run: Run) -> Run:
    first = run.efforts[0]
    weighted = replace(first, draws=max(first.draws // 5, 10), importance=_MINOR)
    return replace(run, efforts=[weighted, *(each for each in run.efforts if not each.importance)])


def _sampled(weighed: Weighed, run: Run) -> Weighed:
    target = weighed.target
    picks = weighed.form.picks
    attempts = []
    assert target is not None

    def go_on(points: Floats, stats: xr.Dataset) -> bool:
        return diagnose(checked(target.density.draws(points), target), stats).needs_only_draws

    def attempt(
        effort: Effort, rng: np.random.Generator, report: Callable[[float], None]
    ) -> tuple[xr.Dataset, xr.Dataset]:
        points, stats = run_chains(
            target.density, target.modes, effort, rng, report, weighed.rounds, go_on
        )
        attempts.append((points, variables := target.variables(points, rng)))
        if effort.importance and target.modes:
            return checked(variables, target), stats
        depth = depths_of(variables, picks).reshape(*points.shape[:2], -1)
        return checked(variables, target).assign(K=(("chain", "draw", "of_list"), depth)), stats

    found = until_trusted(attempt, run, "depth model")
    points, variables = attempts[-1]
    chains = Chains(variables, found.stats, found.diagnostics, found.records["diagnostics"])
    if picks.shape == "cliff":
        some = points.reshape(-1, points.shape[-1])[:: max(points[..., 0].size // 25, 1)]
        chains = chains._replace(block_error=float(target.pooling_error(some).std()))
    if not target.modes or (found.diagnostics.independent and weighed.rounds):
        return weighed._replace(chains=chains)
    if found.diagnostics.independent:
        return _closely(weighed, run.rng)._replace(chains=chains)
    # With no close rival, the evidence only fills a table.
    step = 1 if weighed.rounds else max(points.shape[1] // 250, 1)
    thinned = points[:, ::step], found.stats["lp"].values[:, ::step]
    value, error = bridge_evidence(target.density, *thinned, run.rng)
    return weighed._replace(chains=chains, evidence=Integral(value + weighed.offset, error))

"""The Bradley–Terry model in PyMC, and the blocks from which to build a variant of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError
from rankdepth.inference.arguments import argument, arguments
from rankdepth.inference.compiling import Recipe
from rankdepth.inference.effects import centred, zero_sum
from rankdepth.inference.priors import PriorOverrides, as_arguments
from rankdepth.inference.user_models import tabulated
from rankdepth.models.bradley_terry.spec import PairwiseSpec, pairwise_spec
from rankdepth.models.ratings.reverting import SCALES, node_steps, transition
from rankdepth.models.ratings.structure import Path

#: The gaps at which a link of the user's own is tabulated, so that a saved fit can predict.
_GAPS = np.sinh(np.linspace(-3.4, 3.4, 81))


def build_bradley_terry_model(
    votes: Comparisons,
    *,
    order_effect: bool = False,
    rater_effects: bool = False,
    covariates: Sequence[str] | None = None,
    item_covariates: pd.DataFrame | None = None,
    drift: bool = False,
    varies_by: str | Sequence[str] | None = None,
    tie_model: Literal["davidson", "half"] = "davidson",
    priors: PriorOverrides = None,
) -> Any:
    """The `pm.Model` that `bradley_terry` samples. It observes `votes`, by contest and outcome.

    Parameters
    ----------
    votes : Comparisons
        The votes.
    order_effect, rater_effects, covariates, item_covariates : optional
        The effects, as for `bradley_terry`.
    drift, varies_by, tie_model, priors : optional
        As for `bradley_terry`.

    Returns
    -------
    pymc.Model

    Examples
    --------
    >>> import rankdepth as rd
    >>> votes = rd.simulate.survey(5, random_seed=1).data
    >>> "strength" in rd.build_bradley_terry_model(votes).named_vars
    True
    """
    return model_of(
        pairwise_spec(
            votes,
            order_effect,
            rater_effects,
            covariates,
            item_covariates,
            priors,
            drift=drift,
            varies_by=varies_by,
            ties=tie_model,
        )
    )


def model_of(spec: PairwiseSpec) -> Any:
    """The built-in model of these contests."""
    import pymc as pm

    padding = {dim: range(size) for dim, size in spec.sizes.items() if spec.template}
    with pm.Model(coords=spec.coords | padding) as model:
        observe_votes(spec, strength_gaps(spec))
    return model


def to_sample(spec: PairwiseSpec) -> Any:
    """The built-in model in the form that compiles least often. Drift and tastes are not padded."""
    if spec.varies:
        with as_arguments(spec.priors):
            return model_of(spec)
    template, options = replace(spec, template=True), (spec.term_priors, spec.link_priors)
    return Recipe(model_of, template, options, template.arrays, spec.coords, spec.priors)


def contests(
    votes: Comparisons,
    *,
    order_effect: bool = False,
    rater_effects: bool = False,
    covariates: Sequence[str] | None = None,
    item_covariates: pd.DataFrame | None = None,
    drift: bool = False,
    varies_by: str | Sequence[str] | None = None,
    tie_model: Literal["davidson", "half"] = "davidson",
    priors: PriorOverrides = None,
) -> PairwiseSpec:
    """The votes pooled into contests, with `a`, `b`, `rater`, `counts`, `design` and `coords`.

    Parameters
    ----------
    votes : Comparisons
        The votes.
    order_effect, rater_effects, covariates, item_covariates : optional
        The effects, as for `bradley_terry`.
    drift, varies_by, tie_model, priors : optional
        As for `bradley_terry`.

    Returns
    -------
    PairwiseSpec
        What `strength_gaps` and `observe_votes` take.

    Examples
    --------
    >>> import rankdepth as rd
    >>> votes = rd.simulate.survey(5, random_seed=1).data
    >>> len(rd.blocks.contests(votes).a)
    10
    """
    return pairwise_spec(
        votes,
        order_effect,
        rater_effects,
        covariates,
        item_covariates,
        priors,
        drift=drift,
        varies_by=varies_by,
        ties=tie_model,
    )


def strength_gaps(contests: PairwiseSpec) -> Any:
    """Add `strength` and the other effects to the model in context.

    Parameters
    ----------
    contests : PairwiseSpec
        From `contests`.

    Returns
    -------
    TensorVariable
        Side a's lead in each contest, in log-odds.

    Examples
    --------
    >>> import pymc as pm
    >>> import rankdepth as rd
    >>> votes = rd.simulate.survey(5, random_seed=1).data
    >>> contests = rd.blocks.contests(votes)
    >>> with pm.Model(coords=contests.coords):
    ...     gap = rd.blocks.strength_gaps(contests)
    """
    import pymc as pm

    priors, data = contests.priors, arguments(contests.arrays)
    if contests.path:
        own, gap = _drifting(contests, contests.path)
    else:
        own = zero_sum(
            "own_strength", priors["scale"].variable("scale"), ("item",), contests.arrays
        )
        gap = own[data["contest_a"]] - own[data["contest_b"]]
        own = centred(own, contests.arrays)
    strength = own
    for name, cells in contests.tastes.items():
        unit, dims = pm.Normal(f"{name}_unit", dims=f"{name}_cell"), f"{name}_cell"
        sd = priors["taste"].variable(f"{name}_taste_sd")
        taste = pm.Deterministic(f"{name}_taste", sd * unit, dims=dims)
        gap += taste[cells.a] - taste[cells.b]
    if contests.terms:
        scaled = _scaled_coefficients(contests)
        pm.Deterministic("coefficient", scaled / data["units"], dims="term")
        strength = own + (data["item_design"] * scaled).sum(axis=1)
        gap += (data["contest_design"] * scaled).sum(axis=1)
    pm.Deterministic("strength", strength, dims="item")
    if contests.n_raters:
        spread = priors["rater_spread"].variable("rater_spread")
        offset = centred(
            zero_sum("rater_offset", spread, ("rater",), contests.arrays), contests.arrays
        )
        gap *= pm.Deterministic("discrimination", 1 + offset, dims="rater")[data["contest_rater"]]
    return gap


def observe_votes(
    contests: PairwiseSpec, gap: Any, link: Callable[[Any], Any] | None = None
) -> Any:
    """Add the votes to the model, as the multinomial `votes`.

    Parameters
    ----------
    contests : PairwiseSpec
        From `contests`.
    gap : tensor_like
        Side a's lead in each contest.
    link : callable, optional
        Maps gaps to the probability that `a` wins, or to a list of three: that `a` wins, that `b`
        wins, and of a tie. By default it is logistic, with Davidson's ties if the votes have any.
        Graded votes have the ordered logistic link.

    Returns
    -------
    TensorVariable
        The observed variable.

    Examples
    --------
    >>> import pymc as pm
    >>> import rankdepth as rd
    >>> votes = rd.simulate.survey(5, random_seed=1).data
    >>> contests = rd.blocks.contests(votes)
    >>> with pm.Model(coords=contests.coords):
    ...     gap = rd.blocks.strength_gaps(contests)
    ...     seen = rd.blocks.observe_votes(contests, gap, link=pm.math.invprobit)
    """
    import pymc as pm
    import pytensor.tensor as pt

    model, size = pm.modelcontext(None), contests.observed.shape[1]
    if contests.grades and link is not None:
        raise InputError(
            'Graded votes have the ordered logistic link. For another, pass tie_model="half" to '
            "contests, which makes each grade a share of a win."
        )

    def chances(gaps: Any) -> Any:
        if contests.grades:
            steps = contests.priors["cut_step"].variable("cut_step", dims="cut")
            return contests.grades.chances(gaps, steps, pt)
        if link is None:
            tie = contests.priors["tie"].variable("tie") if contests.ties else 0.0
            half = pt.clip(gaps, -600, 600) / 2
            whole = pt.log(pt.exp(half) + 1 / pt.exp(half) + tie)
            logs = [half - whole, -half - whole, *([pt.log(tie) - whole] if contests.ties else [])]
            return pt.exp(pt.stack(logs, axis=1))
        given = link(gaps)
        parts = list(given) if isinstance(given, list | tuple) else [given, 1 - given]
        if len(parts) != size:
            raise InputError(
                "The votes have ties, so the link must give three probabilities: that a wins, "
                "that b wins, and of a tie."
                if contests.ties
                else "The votes have no ties, so the link must give only the chance that a wins."
            )
        return pt.stack(parts, axis=1)

    if link is not None:
        model.add_coord("gap", _GAPS.tolist())
        tabulated("response", chances(pt.as_tensor(_GAPS)), ("gap", "outcome"))
    pm.Data("contest_of_row", np.where(contests.swapped, ~contests.contest, contests.contest))
    counts, dims = contests.observed, ("contest", "outcome")
    if contests.template or (counts % 1).any():
        counts = (
            argument("contest_counts", contests.arrays["contest_counts"])
            if contests.template
            else counts
        )
        how = {
            "logp": partial(_fractional_logp, size),
            "random": _fractional_random,
            "signature": "(),(k)->(k)",
        }
        return pm.CustomDist(
            "votes", counts.sum(1), chances(gap), observed=counts, dims=dims, **how
        )
    counts = counts.astype(np.int64)
    return pm.Multinomial("votes", counts.sum(axis=1), chances(gap), observed=counts, dims=dims)


def _fractional_logp(size: int, counts: Any, _total: Any, chances: Any) -> Any:
    """The multinomial's without its coefficient. A sum by columns is the quickest to run."""
    import pytensor.tensor as pt

    logs = pt.log(chances)
    return sum(counts[..., i] * logs[..., i] for i in range(size))


def _fractional_random(total: Any, chances: Any, rng: Any, size: Any = None) -> Any:
    whole = np.ceil(total).astype(np.int64)
    return rng.multinomial(whole, chances, size) * (total / whole)[..., None]


def _drifting(contests: PairwiseSpec, path: Path) -> tuple[Any, Any]:
    """Returns the strengths at the last date, and a's lead in each contest."""
    import pymc as pm
    import pytensor.tensor as pt

    scale, drift, memory = (contests.priors[name].variable(name) for name in SCALES)
    lasting = pm.Deterministic("lasting", scale * pm.Normal("level", dims="item"), dims="item")
    kept, variance = node_steps(path, drift, memory, pt)
    form, reach = pt.sqrt(variance) * pm.Normal("step", dims="node"), 1
    # Each pass doubles the number of earlier steps that a node has summed.
    while reach < np.bincount(path.cells.item).max():
        earlier = np.maximum(np.arange(len(path.time)) - reach, 0)
        form, kept, reach = form + kept * form[earlier], kept * kept[earlier], 2 * reach
    nodes = pm.Deterministic("path", lasting[path.cells.item] + form, dims="node")
    kept, variance = transition(np.maximum(1 - path.time[path.last], 1e-12), drift, memory, pt)
    last = (
        lasting + kept * form[path.last] + pt.sqrt(variance) * pm.Normal("idle_step", dims="item")
    )
    return last - last.mean(), nodes[path.cells.a] - nodes[path.cells.b]


def outcome_probabilities(gap: Any, tie: Any) -> Any:
    """Davidson's chances of a win, a loss and a tie, stacked."""
    half = np.exp(np.clip(gap, -600, 600) / 2)
    weights = np.stack([half, 1 / half, tie + np.zeros_like(half)])
    return weights / weights.sum(axis=0)


def _scaled_coefficients(spec: PairwiseSpec) -> Any:
    """The coefficients of the terms after their division by `units`."""
    import pymc as pm

    priors = [spec.priors[name] for name in spec.term_priors]
    if all(prior.dist == "Normal" for prior in priors):
        numbers = [prior.numbers() for prior in priors]
        mu, sigma = (pm.math.stack([each[key] for each in numbers]) for key in ("mu", "sigma"))
        return pm.Normal("scaled_coefficient", mu, sigma, dims="term")
    parts = [prior.variable(f"scaled_coefficient_{i}") for i, prior in enumerate(priors)]
    return pm.Deterministic("scaled_coefficient", pm.math.stack(parts), dims="term")

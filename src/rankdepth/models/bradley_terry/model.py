"""The Bradley–Terry model in PyMC, and the blocks from which to build a variant of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError, as_list
from rankdepth.inference.arguments import argument, arguments
from rankdepth.inference.compiling import Recipe
from rankdepth.inference.priors import PriorOverrides, as_arguments, resolve_priors
from rankdepth.inference.user_models import tabulated
from rankdepth.models.bradley_terry.laplace import weighed_shares
from rankdepth.models.bradley_terry.spec import (
    BRADLEY_TERRY_PRIORS,
    Options,
    PairwiseSpec,
    pairwise_spec,
)
from rankdepth.models.ratings.links import STEPS, Davidson
from rankdepth.models.ratings.predictors import prior_names
from rankdepth.models.ratings.reverting import Reverting
from rankdepth.models.ratings.terms import COEFFICIENT, DISCRIMINATION, STRENGTH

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
    margin: bool = False,
    priors: PriorOverrides = None,
) -> Any:
    """The `pm.Model` that `bradley_terry` samples. It observes `votes`, by contest and outcome.

    Parameters
    ----------
    votes : Comparisons
        The votes.
    order_effect, rater_effects, covariates, item_covariates : optional
        The effects, as for `bradley_terry`.
    drift, varies_by, tie_model, margin, priors : optional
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
    spec = contests(
        votes, order_effect=order_effect, rater_effects=rater_effects, covariates=covariates,
        item_covariates=item_covariates, drift=drift, varies_by=varies_by, tie_model=tie_model,
        margin=margin, priors=priors,
    )  # fmt: skip
    return model_of(spec)


def model_of(spec: PairwiseSpec) -> Any:
    """The built-in model of these contests."""
    import pymc as pm

    padding = {dim: range(size) for dim, size in spec.sizes.items() if spec.template}
    with pm.Model(coords=spec.coords | padding) as model:
        observe_votes(spec, strength_gaps(spec))
    return model


def to_sample(spec: PairwiseSpec) -> Any:
    """The built-in model in the form that compiles least often. Drift and tastes are not padded."""
    if spec.terms.varies:
        with as_arguments(spec.priors):
            return model_of(spec)
    template = replace(spec, template=True)
    options = (prior_names(spec.names), spec.link.priors)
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
    margin: bool = False,
    priors: PriorOverrides = None,
) -> PairwiseSpec:
    """The votes pooled into contests, with `a`, `b`, `rater`, `counts`, `design` and `coords`.

    Parameters
    ----------
    votes : Comparisons
        The votes.
    order_effect, rater_effects, covariates, item_covariates : optional
        The effects, as for `bradley_terry`.
    drift, varies_by, tie_model, margin, priors : optional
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
    options = Options(
        order_effect, rater_effects, covariates, item_covariates, drift, as_list(varies_by),
        tie_model, margin,
    )  # fmt: skip
    resolved = resolve_priors(BRADLEY_TERRY_PRIORS, priors)
    return weighed_shares(pairwise_spec(votes, options, resolved, check_terms=True))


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
    import pytensor.tensor as pt

    terms = contests.terms
    data = arguments(contests.arrays)
    effects = {term.name: term.prior.variables(contests.priors, contests.arrays) for term in terms}
    strength = effects[STRENGTH]
    if contests.path:
        idle_step = pm.Normal("idle_step", dims="item")
        named = pm.modelcontext(None).named_vars
        last = Reverting(contests.path).at_end(named, idle_step, pt)
        strength = last - last.mean()
    if contests.names:
        pm.Deterministic("coefficient", effects[COEFFICIENT] / data["units"], dims="term")
        strength += (data["item_design"] * effects[COEFFICIENT]).sum(axis=1)
    pm.Deterministic("strength", strength, dims="item")
    if contests.n_raters:
        pm.Deterministic("discrimination", 1 + effects[DISCRIMINATION], dims="rater")
    return terms.reading(data).gap(effects)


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

    model = pm.modelcontext(None)
    size = contests.observed.shape[1]
    if link is not None and not isinstance(contests.link, Davidson):
        raise InputError(
            "Grades and margins have links of their own. For another, leave out margin=, or pass "
            'tie_model="half" to contests, which makes each grade a share of a win.'
        )

    def chances(gaps: Any) -> Any:
        if link is None:
            return contests.link.chances(gaps, _link_variables(contests), pt)
        given = link(gaps)
        parts = list(given) if isinstance(given, list | tuple) else [given, 1 - given]
        if len(parts) != size:
            raise InputError(
                "The votes have ties, so the link must give three probabilities: that a wins, "
                "that b wins, and of a tie."
                if size == 3
                else "The votes have no ties, so the link must give only the chance that a wins."
            )
        return pt.stack(parts, axis=1)

    if link is not None:
        model.add_coord("gap", _GAPS.tolist())
        tabulated("response", chances(pt.as_tensor(_GAPS)), ("gap", "outcome"))
    pm.Data("contest_of_row", np.where(contests.swapped, ~contests.contest, contests.contest))
    counts = contests.observed
    dims = ("contest", "outcome")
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


def _link_variables(spec: PairwiseSpec) -> Any:
    """The link's own parameters, as one vector."""
    import pytensor.tensor as pt

    parts = [
        spec.priors[name].variable(name, **({"dims": "cut"} if name in STEPS else {}))
        for name in dict.fromkeys(spec.link.priors)
    ]
    return pt.concatenate([pt.atleast_1d(part) for part in parts]) if parts else None

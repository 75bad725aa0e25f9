"""A user's model of votes: what it must have, and what a result can predict from it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from rankdepth.arrays import Bools, Ints
from rankdepth.errors import InputError
from rankdepth.inference.user_models import UserModel, user_model
from rankdepth.models.bradley_terry.checks import (
    check_same_votes,
    link_in,
    model_chances,
    model_draws,
    own_chances,
)
from rankdepth.models.bradley_terry.dependence import dependence, testable
from rankdepth.models.bradley_terry.posterior import effects_in
from rankdepth.models.bradley_terry.spec import PairwiseSpec, pairwise_spec
from rankdepth.models.ratings.own_terms import beyond_strengths, pair_chances
from rankdepth.models.ratings.prediction import Predictor
from rankdepth.models.ratings.predictors import ORDER_EFFECT
from rankdepth.models.ratings.structure import CLUSTERS

#: A link's table is exact to less than this, in probability.
_CLOSE = 0.003
#: With one of these dimensions, a contest is more than its pair, and says nothing of the next one.
_SETTINGS = {"term", "node", "rater", "rater_cell", "group_cell"}


class Examined(NamedTuple):
    """What a result keeps of the user's model."""

    #: The built-in terms that the model turned out to have.
    spec: PairwiseSpec
    records: dict[str, Any]
    groups: dict[str, xr.Dataset]


def users_model(pymc_model: UserModel, spec: PairwiseSpec) -> Any:
    """The model, if it has what the options need and is of these votes."""
    needs: list[dict[str, tuple[str, ...]]] = [{"strength": ("item",)}]
    needs += [{"discrimination": ("rater",)}] if spec.n_raters else []
    needs += [{ORDER_EFFECT: (), "coefficient": ("term",)}] if spec.options.order_effect else []
    model = user_model(pymc_model, spec.votes, needs, {"item": spec.coords["item"]})
    check_same_votes(model, spec.votes)
    return model


def examined(model: Any, spec: PairwiseSpec, posterior: xr.Dataset) -> Examined:
    """Test the fit for drift and tastes, and for terms that only the model knows."""
    if "contest_of_row" not in model.named_vars:
        own = beyond_strengths(model, (ORDER_EFFECT, "tie"))
        return Examined(spec, {"known_link": False, "own_terms": own}, {})
    votes = spec.votes
    link = link_in(model)
    contest, swapped, chances = own_chances(model, posterior)
    found = dependence(votes, contest, swapped, chances @ link.sides, testable(votes))
    explained = _explaining(model, spec, posterior, contest, swapped)
    pairs = None
    if explained is None and not _SETTINGS & set(model.coords):
        pairs = pair_chances(votes, link, contest, swapped, chances)
    records = {"dependence": found, "own_terms": explained is None}
    return Examined(explained or spec, records, {} if pairs is None else {"pair_chances": pairs})


def _explaining(
    model: Any, given: PairwiseSpec, posterior: xr.Dataset, contest: Ints, swapped: Bools
) -> PairwiseSpec | None:
    """The built-in terms in the posterior, if in ten draws they give the model's chances."""
    votes = given.votes
    link = link_in(model)
    draws = posterior.isel(chain=[0], draw=slice(None, None, -(-posterior.sizes["draw"] // 10)))
    named = draws["covariate"].values.tolist() if "covariate" in draws.dims else []
    options = replace(
        given.options,
        order_effect=ORDER_EFFECT in draws,
        rater_effects="discrimination" in draws,
        covariates=[name for name in votes.covariates if name in named],
        margin="margin_step" in draws,
        drift="path" in draws,
        varies_by=[name for name in CLUSTERS if f"{name}_taste" in draws],
    )
    try:
        spec = pairwise_spec(votes, options, given.priors)
        gap = spec.by_row(spec.terms.gap(effects_in(spec, draws)))[0]
        ours = Predictor.of(draws, link, None, []).link(np.where(swapped, -gap, gap))
    except (InputError, IndexError, KeyError, ValueError):
        # The variables have the built-in names, and other meanings.
        return None
    theirs = np.array(list(model_chances(model, model_draws(model, draws))))[:, contest]
    return spec if np.abs(ours - theirs).max() < _CLOSE else None

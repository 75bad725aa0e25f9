"""What a fit records of its model and of its K, in words fit for a paper."""

from collections.abc import Sequence

from rankdepth.errors import listing
from rankdepth.inference.priors import describe_changes
from rankdepth.models.depth.averaging import FittedEnd
from rankdepth.models.depth.plan import Plan
from rankdepth.models.depth.priors import DEPTH_PRIORS

#: What K is. A result words its answer by the agreement curve only under the first.
BY_AGREEMENT = "the depth at which agreement beyond chance falls below a half"
CHANGEPOINT = "the changepoint of one cliff, however weak the agreement before it"

_FORMS = {
    ("cliff", "noise"): "a cliff after which picks were uniform",
    ("cliff", "background"): "a cliff after which picks kept a constant strength",
    ("fade", "noise"): "a smooth fade into uniform picks",
    ("fade", "background"): "a smooth fade into a smooth background",
}


def definition(plan: Plan) -> str:
    """What this fit's K is."""
    return CHANGEPOINT if plan.names_changepoint else BY_AGREEMENT


def model_description(plan: Plan, ends: Sequence[FittedEnd]) -> str:
    """The model and K. A model of the user's is described by its parameters, elsewhere."""
    names, reference = plan.ties.whole.names, plan.options.reference
    against = "the rank product of the others" if reference is None else "the other"
    sentences = [
        f"Each list was compared with {repr(reference) if reference in names else against} in a "
        "Bayesian multistage ranking model (Fligner and Verducci 1988)."
    ]
    sentences += [] if plan.alone else _built_in(plan)
    if plan.names_changepoint:
        sentences.append("K is the last stage before the cliff.")
    else:
        sentences.append(
            "Agreement at a stage is the most by which the distribution function of its penalty, "
            "as a share of the remaining items, exceeds the uniform one. In each posterior draw, K "
            "is the depth that maximises the sum of the agreement less one half."
        )
    if len(names) == 2 and reference not in names:
        sentences.append(
            "The posteriors of the two directions were pooled: equally for fades, and by their "
            "evidence for cliffs."
        )
    elif len(names) > 2:
        sentences.append("The lists' median depth was taken, with a Bayesian bootstrap over them.")
    if any(each.of.part.cut.places for end in ends for each in end.lists):
        sentences.append(
            "Where agreement rose again towards the far end, that stretch was treated as "
            "unranked, and the items that the lists shared there beyond chance were left out."
        )
    sentences.append("K is given as its posterior median with an equal-tailed 90% interval.")
    return " ".join(filter(None, sentences))


def _built_in(plan: Plan) -> list[str]:
    options = plan.options
    forms = [_FORMS[kind] for kind in options.kinds]
    forms += [f"the analyst's own {listing([name])}, written in PyMC" for name in plan.own]
    sentences = [
        "The agreement parameter of the head followed a penalised spline, with a strength of at "
        f"least {options.floor:g}.",
        "A share of its picks could be strays." if options.strays else "",
        f"The head ended in {', or in '.join(forms)}.",
    ]
    if not plan.one_model:
        sentences.append(
            "These forms, and one of no agreement with a prior probability of "
            f"{options.priors['depth']['p_zero']:g}, were averaged by their marginal likelihoods, "
            "from bridge sampling or importance sampling."
        )
    return [*sentences, describe_changes(DEPTH_PRIORS, options.priors)]

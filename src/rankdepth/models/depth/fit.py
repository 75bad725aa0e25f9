"""The Bayesian depth: from rankings to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from rankdepth.data.rankings import Rankings
from rankdepth.data.shared_ties import SharedTies
from rankdepth.errors import check_choice
from rankdepth.findings import Finding
from rankdepth.inference.density import Effort
from rankdepth.inference.diagnostics import Diagnostics, worst_of
from rankdepth.inference.fit import Attempt, Run, plan_efforts, running
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.side_by_side import side_by_side
from rankdepth.inference.user_models import UserModel, loaded, whose_model
from rankdepth.models.depth import doubts, forms
from rankdepth.models.depth.averaging import FittedEnd, FittedPart, averaged, part_seed
from rankdepth.models.depth.own import ALONE, named_functions, picks_in, scratch_target
from rankdepth.models.depth.picks import depth_options
from rankdepth.models.depth.plan import Part, Plan, plan_for
from rankdepth.models.depth.result.depth import BayesDepth
from rankdepth.models.depth.result.methods import definition, model_description
from rankdepth.models.depth.result.tree import groups_of
from rankdepth.results.bayes import model_records

_ATTEMPTS = (
    Attempt(500, 150, 0.9, most_draws=4000),
    Attempt(700, 400, 0.97, most_draws=8000),
    Attempt(2000, 1000, 0.995, most_draws=10_000),
)
#: About how many values a draw of one list has.
_SIZE = 200


def bayes_depth(
    rankings: Rankings,
    *,
    shape: Literal["auto", "cliff", "fade"] = "auto",
    tail: Literal["auto", "noise", "background"] = "auto",
    end: Literal["auto", "top", "bottom", "both"] = "auto",
    reference: str | None = None,
    floor: float | None = None,
    strays: bool = True,
    log_likelihood: bool = False,
    method: Literal["nuts", "importance"] = "nuts",
    priors: PriorOverrides = None,
    pymc_model: UserModel = None,
    extra_forms: Mapping[str, UserModel] | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> BayesDepth:
    """The posterior of the agreement curve, and of the depth K at which it falls below a half.

    Agreement is the share of a stage's picks that chance cannot explain. By default the evidence
    weighs no agreement, a cliff and a fade. With `shape="cliff"` and a named tail there is one
    model, and K is its changepoint.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists.
    shape : {"auto", "cliff", "fade"}
        Whether agreement ends at once or by degrees.
    tail : {"auto", "noise", "background"}
        Whether the lists are unrelated after the head, or keep a weaker agreement.
    end : {"auto", "top", "bottom", "both"}
        Where to look. "auto" takes the top, and the bottom too if the lists agree there.
    reference : str, optional
        A list's name. By default each of two lists is set against the other ("both"), and each of
        more against the rest ("consensus"), so their order plays no part.
    floor : float, optional
        The strength that parts a head from its background: 5, or 1 for a named cliff over noise.
    strays : bool
        Whether the head may hold picks that owe nothing to the reference.
    log_likelihood : bool
        Whether to keep each pick's log-likelihood, for ArviZ's `loo`.
    method : {"nuts", "importance"}
        "importance" resamples the weighted draws that give the evidence. A form for which that
        yields too few is sampled by NUTS.
    priors : mapping or path, optional
        Changes to the priors of the model card.
    pymc_model : pymc.Model or callable, optional
        A model of your own, or a function from the lists to one: see `blocks.observe_picks`.
        It is fitted alone. Only a function can serve both directions or both ends.
    extra_forms : mapping, optional
        Such functions by name, to be weighed with the built-in forms.
    draws, tune, chains, target_accept : optional
        The sampler's effort. Unless you set `draws`, a fit that fails its checks goes on.
    random_seed : int or None
        The seed. None draws a fresh one.
    progressbar : bool
        Whether to show progress.

    Returns
    -------
    BayesDepth

    Examples
    --------
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> fit = rd.bayes_depth(lists)  # doctest: +SKIP
    >>> fit.k, fit.k_interval(0.9)  # doctest: +SKIP
    """
    engine = whose_model(pymc_model, priors)
    options = depth_options(rankings, reference, shape, tail, floor, strays, priors)
    own = named_functions(extra_forms, pymc_model)
    own = own if pymc_model is None else {ALONE: loaded(pymc_model)}
    efforts = _efforts(method, draws, tune, chains, target_accept, len(rankings.names))
    plan = plan_for(rankings, options, own, reference is not None, floor)
    if reference is None and pymc_model is None:
        doubts.ask_if_camps(plan.camps("bottom" if end == "bottom" else "top"))

    with running(efforts, random_seed, progressbar) as run:
        parts = {side: plan.parts(side) for side in plan.ends(end)}
        done = iter(_fitted(plan, [part for side in parts.values() for part in side], run))
        fitted = {side: [next(done) for _ in parts[side]] for side in parts}
        weighed = [part.weighed for side in fitted.values() for part in side]
        size = efforts[0].chains, forms.common_length(weighed, efforts[0].draws)
        ends = [averaged(plan, side, fitted[side], size, run.seed) for side in fitted]
    if end == "auto":
        ends.sort(key=_doubt_of_depth)

    first = ends[0].lists[0].of
    lead = first.weighed[int(forms.weights(first.weighed)[:-1].argmax())].form
    settings = _settings(plan, lead.picks, end) | {"engine": engine, "random_seed": run.seed}
    checks = _worst_checks(weighed, size)
    result = BayesDepth.build(
        rankings,
        groups_of(plan, ends, size),
        settings,
        [*run.notes, *checks.findings, *_doubts(plan, rankings, ends)],
        **model_records(engine, lead.model, plan.options.priors),
        ends=[each.end for each in ends],
        definition=definition(plan),
        model_description=model_description(plan, ends),
        known_likelihood=lead.model is None or picks_in(lead.model) is not None,
        diagnostics=_record_of_checks(checks, ends, efforts[0]),
    ).holding(lead.model)
    return result.with_log_likelihood() if log_likelihood else result


def _fitted(plan: Plan, parts: Sequence[Part], run: Run) -> list[FittedPart]:
    """Weigh each part's forms, and sample those that carry weight.

    Weighing keeps one core busy, so chains run meanwhile. Each part has its own generator.
    """
    with side_by_side(run, len(parts), "Sampling the depth model") as start:
        jobs = []
        for part in parts:
            rng = np.random.default_rng(part_seed(part, run.seed))
            sample = partial(_sampled, plan, part, _weighed(plan, part, rng))
            # Neither a user's code nor nutpie is known to be safe on threads.
            jobs.append(start(sample, rng, bool(plan.own or run.notes)))
        return [job.result() for job in jobs]


def _weighed(plan: Plan, part: Part, rng: np.random.Generator) -> list[forms.Weighed]:
    form = part.forms[0]
    if plan.alone and picks_in(form.model) is None:
        return [forms.Weighed(form, scratch_target(form))]
    return forms.weigh(part.forms, rng, every=plan.one_model or bool(plan.own))


def _sampled(plan: Plan, part: Part, weighed: list[forms.Weighed], run: Run) -> FittedPart:
    weighed = forms.sample(weighed, run)
    return FittedPart(part, weighed, np.nan if plan.alone else forms.p_cliff(weighed, run.rng))


def _doubt_of_depth(end: FittedEnd) -> int:
    """0 for a sure depth, 1 if its interval reaches 0, and 2 if its median is 0."""
    return int(np.sum(np.quantile(end.depth, [0.05, 0.5], method="inverted_cdf") == 0))


def _efforts(
    method: str,
    draws: int | None,
    tune: int | None,
    chains: int,
    target_accept: float | None,
    n_lists: int,
) -> list[Effort]:
    check_choice("method", method, ("nuts", "importance"))
    efforts = plan_efforts(draws, tune, chains, target_accept, _SIZE * n_lists, _ATTEMPTS)
    weighted = replace(efforts[0], draws=draws or 250, importance=1.0)
    return [weighted, *efforts] if method == "importance" else efforts


def _settings(plan: Plan, lead: Any, end: str) -> dict[str, Any]:
    """`lead` has the picks of the likeliest form, which for the user's model hold its options."""
    options = lead if plan.alone else plan.options
    if plan.alone:
        for name in ("shape", "tail"):
            named = getattr(plan.options, name)
            check_choice(f"With this pymc_model, {name}", named, ("auto", getattr(lead, name)))
    settings = {name: getattr(options, name) for name in ("shape", "tail", "floor", "strays")}
    settings |= {"end": end, "reference": plan.options.reference}
    if plan.own and not plan.alone:
        settings["extra_forms"] = list(plan.own)
    return settings


def _doubts(plan: Plan, rankings: Rankings, ends: Sequence[FittedEnd]) -> list[Finding]:
    found = [doubts.TIE_KEPT] if not plan.ties and plan.own and SharedTies.of(rankings) else []
    for end in ends:
        for i, each in enumerate(end.lists):
            found += doubts.form_warnings(each.of.weighed)
            found += doubts.tie_warnings(each.name, end.end, each.mixture.stages, each.depth)
            speaks = end is ends[0] and np.mean(end.speaker == i) > 0.1
            if speaks and plan.options.shape == "cliff" and not plan.own:
                found += doubts.cliff_warnings(each.of.part.picks, each.depth, each.of.p_cliff)
    return found + doubts.group_warnings(plan.camps(ends[0].end), plan.options.reference)


def _worst_checks(parts: Sequence[Sequence[forms.Weighed]], size: tuple[int, int]) -> Diagnostics:
    """Draws of no agreement are exact, and have nothing to check."""
    exact = Diagnostics(None, "", float(np.prod(size)), "the posterior", 0, *size, independent=True)
    every = [each.chains.diagnostics for part in parts for each in part if each.chains]
    return replace(worst_of(every), draws=size[1]) if every else exact


def _record_of_checks(
    checks: Diagnostics, ends: Sequence[FittedEnd], first: Effort
) -> dict[str, Any]:
    """The worst figures of any form's chains, and a row for each form."""
    rows = []
    errors = []
    for end in ends:
        for fitted in {id(each.of): each.of for each in end.lists}.values():
            errors.append(forms.weight_error(fitted.weighed))
            for each, share in zip(fitted.weighed, forms.shares(fitted.weighed), strict=False):
                if each.chains:
                    which = {"end": end.end, "lists": each.form.picks.names, "form": each.form.name}
                    rows.append(which | {"weight": share} | each.chains.record)
    lead = max(rows, key=lambda row: (not row["independent"], row["weight"]), default={})
    how = {"sampler": "importance", "tune": first.tune, "target_accept": first.target_accept}
    how = {name: lead.get(name, value) for name, value in how.items()}
    return checks.to_dict() | how | {"forms": rows, "weight_error": max(errors)}

"""A Bayesian depth in words."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.classical.overlap.odd_list import odd_sentence
from rankdepth.classical.overlap.sameness import MEANING
from rankdepth.data.alignment import CUT_OFF
from rankdepth.display.text import show_depth, show_share
from rankdepth.errors import counted, listing
from rankdepth.inference.priors import describe_changes
from rankdepth.models.depth import findings, three_answers
from rankdepth.models.depth.layout import SUFFIXES
from rankdepth.models.depth.rule import Rule
from rankdepth.models.depth.spec import DEPTH_PRIORS
from rankdepth.models.depth.unsettled import unsettled
from rankdepth.results.bayes import CHECK_LEVEL

if TYPE_CHECKING:
    from rankdepth.models.depth.result import BayesDepth

#: The fits at other floors are short, so their R-hat is noisy below this.
_FLOOR_R_HAT = 1.1
_MISFITS = {
    "head": "misfit in the head, so the interval for K may be too narrow",
    "tail": "misfit in the tail, which the model's background does not describe",
}


def answer(result: "BayesDepth") -> str:
    """What was found, and what a reader must know to act on it."""
    ahead = result.group("input")["rank"].values
    if np.all(ahead == ahead[0]):
        return "The lists are identical, so they agree all the way."
    ends = result.ends[:1] if result._nearly_same else result.ends
    sentences = [sentence for end in ends for sentence in _one_end(result, end)]
    sentences += filter(None, [result._ties.sentence(result.ends), MEANING * result._nearly_same])
    if result.unrelated:
        sentences.append(f"No other list agrees with {listing(result.unrelated)}.")
    else:
        sentences += filter(None, [odd_sentence(result._facing(None))])
    if CUT_OFF in result.warnings:
        low = "That is too low, since the lists look cut off and only their shared items were kept."
        sentences.insert(1, f"{low} Give --n-items.")
    return " ".join(sentences)


def headline(result: "BayesDepth", end: str | None, name: str | None = None) -> str:
    """A figure's title, for one list or for all."""
    end = end or result.ends[0]
    rows = result.summary().query("end == @end")
    row = (rows if name is None else rows[rows["list"] == name]).iloc[0]
    depth = result.group(f"depth{SUFFIXES[result.ends.index(end)]}")
    if "p_answer" in depth:
        chances = depth["p_answer"] if name is None else depth["p_answer_by_list"].loc[name]
        if chances.max() < result._rule.sure:
            return f"The data cannot tell whether a head stands out at the {end}"
    if moves := unsettled(result, end):
        return f"The depth is not determined: {moves}"
    if row["k"] == result.n_items - 1:
        return f"The lists agree throughout, with no head that stands out at the {end}"
    if not row["k"]:
        return f"No agreement at the {end}"
    strong = result.settings["tail"] == "background" and "p_answer" not in depth
    covers = f"covers the {end} {row['k']:,} of {result.n_items:,} items ({_interval(result, row)})"
    return f"{'Strong agreement' if strong else 'Agreement'} {covers}"


def verdict(part: str, picks: float, p_value: float) -> str:
    """The predictive check's finding for the head or the tail."""
    if picks < 10:
        return "too few picks to check"
    return "consistent with the model" if p_value >= CHECK_LEVEL else _MISFITS[part]


def unsettled_floors(depth: xr.Dataset, end: str) -> list[str]:
    """Which of the short fits at other floors cannot be relied on."""
    return [
        f"The short fit of the {end} at a floor of {floor:g} did not converge (R-hat {r_hat:.2f}), "
        f"so its depth is rough. Fit with floor={floor:g} for a sound one."
        for floor, r_hat in depth["floor_r_hat"].to_series().items()
        if r_hat > _FLOOR_R_HAT
    ]


def model_description(result: "BayesDepth") -> str:
    """The model, for a methods paragraph."""
    settings = result.settings
    shape, tail, names = settings.get("shape", "cliff"), settings["tail"], result.rankings.names
    reference, priors = settings["reference"], result._options.priors
    against = repr(reference) if reference in names else "the other"
    cliff = {
        "noise": "a cliff, after which picks were uniform",
        "background": "a cliff, after which picks kept a constant strength (twice that was added "
        "to the head's least)",
        "auto": "a cliff, after which picks were uniform or kept a constant strength",
    }[tail]
    copula = {"noise": "uniform picks", "background": "a Gaussian copula"}
    fade = (
        "a fade, in which the share of agreeing picks fell through one half at K and gave way to "
        + copula.get(tail, " or ".join(copula.values()))
    )
    own = settings.get("extra_forms", ())
    if result._nearly_same:
        return (
            "The lists kept nearly the same order throughout, so no head was sought. Their "
            "correlation was that of a Gaussian copula in a Bayesian multistage ranking model "
            "(Fligner and Verducci 1988)."
        )
    weighed = shape != "cliff" or tail == "auto" or bool(own)
    ending = {"cliff": cliff, "fade": fade, "auto": f"{cliff}; or in {fade}"}[shape]
    parts = [
        f"Each list was compared with {against if reference else 'the rank product of the others'} "
        "in a Bayesian multistage ranking model (Fligner and Verducci 1988).",
        "The agreement parameter of the head followed a penalised spline, with a strength of at "
        f"least {settings['floor']:g}.",
        f"The head ended in {ending}.",
        "A share of its picks could be uniform strays." * settings["strays"],
        f"The analyst's own {listing(own, 20)}, written in PyMC, counted among the forms."
        * bool(own),
        weighed
        * (
            "K was found in two steps. First, a model average weighted each form, with and without "
            "a head, by its marginal likelihood from importance sampling. The prior probabilities "
            f"were {priors['form']['p_cliff']:g} for a cliff, {priors['form']['p_background']:g} "
            f"for a background and {priors['depth']['p_zero']:g} for no head."
        ),
        _decision(result._rule) * weighed,
        describe_changes(DEPTH_PRIORS, priors),
        "The lists shared a population curve and depth." * (len(names) > 2),
        "The posteriors of the two directions were pooled with equal weights."
        * (against == "the other" and bool(reference)),
        _apart(result) if settings["cut"] else "",
        "K is given as its posterior median with an equal-tailed 90% interval.",
    ]
    return " ".join(filter(None, parts))


def _apart(result: "BayesDepth") -> str:
    return "The ends were modelled apart, within the first {:,} and the last {:,} places.".format(
        *result._cuts
    )


def _decision(rule: Rule) -> str:
    bias = rule.shape_bias * rule.shape_error
    changed = [f"{n} = {x:g}" for n, x in rule._asdict().items() if x != getattr(Rule(), n)]
    return (
        "Second, a decision rule classed each draw as a head, agreement throughout or none. A head "
        f"counted where {rule.least_agreeing:.0%} of its picks agreed, net of strays and opposed "
        "picks, and where it stood out from any correlation."
        + (
            f" For the shape of the fall, a fade's K was raised by up to {bias:.1%}, less for "
            f"strays, and given a further error of {rule.shape_error:.1%} at a width of "
            f"{rule.wide:g}."
        )
        * bool(rule.shape_error)
        + f" These thresholds were changed: {', '.join(changed)}." * bool(changed)
    )


def _cut_short(result: "BayesDepth", end: str) -> bool:
    """Whether a list stops, or ties, well before the place where the model would."""
    rankings = result._facing(end)
    return min(rankings.n_ranked) < 0.9 * rankings.n_items / len(result.ends)


def _interval(result: "BayesDepth", row: Any) -> str:
    return "90% interval {} to {}".format(
        *(show_depth(row[name], result.n_items) for name in ("k_low", "k_high"))
    )


def _one_end(result: "BayesDepth", end: str) -> list[str]:
    table = result.summary().query("end == @end")
    depth, n_lists = result.group(f"depth{SUFFIXES[result.ends.index(end)]}"), len(result.k_by_list)
    weighed, row, by_list = "p_answer" in depth, table.iloc[0], table.iloc[1 : n_lists + 1]
    sentences = (three_answers.sentences if weighed else _one_cliff)(result, end, depth)
    sure = not weighed or depth["p_answer"].loc["head"] >= result._rule.sure
    settled = not unsettled(result, end)
    if sure and settled and row["k"] and not findings.runs_to_end(depth):
        sentences += _other_floors(table, result.n_items)
    if n_lists == len(result.rankings.names) == 2:
        sentences += three_answers.directions_differ(by_list, result.n_items) * settled
    elif 1 < n_lists <= 8:
        n = result.n_items
        each = ", ".join(f"{r.list!r} {show_depth(r.k, n)}" for r in by_list.itertuples())
        sentences.append(f"By list: {each}.")
    return sentences


def _other_floors(table: pd.DataFrame, n_items: int) -> list[str]:
    row = table.iloc[0]
    stricter = table[table["floor"] != row["floor"]]
    moved = stricter[(stricter["k"] < row["k_low"]) | (stricter["k"] > row["k_high"])]
    moved = moved[(moved["k"] - row["k"]).abs() > max(2, 0.1 * row["k"])]
    return [
        f"The depth depends on what counts as agreeing: a floor of {each.floor:g} in place of "
        f"{row['floor']:g} gives {show_depth(each.k, n_items)}."
        for each in moved.tail(1).itertuples()
    ]


def _one_cliff(result: "BayesDepth", end: str, depth: xr.Dataset) -> list[str]:
    """The answer of a single model, whose K is where its head ends."""
    row = result.summary().query("end == @end").iloc[0]
    background = result.settings["tail"] == "background"
    lists = "The lists" + " typically" * (len(result.rankings.names) > 2)
    head, full = f"{end} {counted(row['k'], 'item')}", findings.runs_to_end(depth)
    if not row["k"]:
        kind = "agreement above their background" if background else "agreement"
        chance = show_share(row["p_no_agreement"])
        return [f"The model finds no {kind} at the {end} (probability of none: {chance})."]
    if full and _cut_short(result, end):
        least = f"so the depth is at least {row['k_low']:,}"
        return [f"{lists} agree for as far as they are ranked, {least}."]
    if full:
        limit = "end of the list" if result.settings["cut"] is None else "middle of the list"
        return [
            f"{lists} agree strongly on at least their {head}, with no fall to a background."
            if background
            else f"Agreement from the {end} runs to the {limit}, or too near it to tell "
            f"({_interval(result, row)}). The default shape and tail can find where "
            "strong agreement ends."
        ]
    moves = unsettled(result, end)
    how_sure = f", but the depth is not determined: {moves}" * bool(moves)
    sentences = [
        f"{lists} agree{' strongly' * background} on their {head} of {result.n_items:,}"
        f"{how_sure or f' ({_interval(result, row)})'}.",
        three_answers.sharing(result, end),
    ]
    if background:
        rho = np.median(result.correlation_draws(end=end))
        sentences.append(f"After that they keep a background agreement (correlation {rho:.2f}).")
    if row["p_no_agreement"] >= 0.05:
        chance = show_share(row["p_no_agreement"])
        sentences.append(f"There may be no such head (probability {chance}).")
    return sentences

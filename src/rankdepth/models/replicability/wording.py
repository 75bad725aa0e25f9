"""What a replicability fit says, in words."""

from typing import TYPE_CHECKING

from rankdepth.classical.overlap.checks import MEANING
from rankdepth.display.text import paragraph, show_share
from rankdepth.errors import counted
from rankdepth.findings import Caveat, Finding
from rankdepth.results.bayes import CHECK_LEVEL

if TYPE_CHECKING:
    from rankdepth.models.replicability.result import Replicability

#: A corner that is off by less than this share of the items selected changes little.
_MATTERS = 0.1


def label(fit: "Replicability", end: str) -> str:
    """What the items of one kind have in common."""
    if end == "opposed":
        return "opposed"
    way = {"top": "up", "bottom": "down"}[end] if fit.ends[1:] else f"at the {end}"
    return f"{way} in {_lists(fit)}"


def headline(fit: "Replicability") -> str:
    """The selection, in one clause."""
    counts = [len(fit.select(fit.fdr, end=end)) for end in fit.ends]
    rate = f"at a false discovery rate of {100 * fit.fdr:g}%"
    if not any(counts[:2]):
        return f"No item replicates {rate}"
    if not fit.ends[1:]:
        verb = "replicates" if counts[0] == 1 else "replicate"
        return f"{counted(counts[0], 'item')} of {fit._n_weighed:,} {verb} in {_lists(fit)}, {rate}"
    up, down, opposed = counts
    return (
        f"Of {fit._n_weighed:,} items, {up:,} are up in {_lists(fit)}, {down:,} are down and "
        f"{opposed:,} are opposed, each {rate}"
    )


def answer(fit: "Replicability") -> str:
    """The selection, and for each end that has none, why."""
    if fit.settings.get("nearly_same"):
        said = "Real items cannot be told from the rest, so none is selected."
        return paragraph(said, MEANING, fit._ties.sentence(()))
    if fit.settings.get("opposed"):
        return f"{headline(fit)}. The lists are opposed: one's top is another's bottom."
    reasons = [_doubt(fit, end) for end in fit.ends[:2]]
    return paragraph(f"{headline(fit)}.", *reasons, fit._ties.sentence(fit.ends))


def details(fit: "Replicability") -> str:
    """How many items are real, and how far the others correlate."""
    if fit.settings.get("nearly_same") or fit.settings.get("opposed"):
        return ""
    sentences = [
        f"At least {fit.count_interval(end=end)[0]:,} items are real{_where(fit, end)}."
        for end in fit.ends[:2]
        if not _doubt(fit, end)
    ]
    if sentences:
        sentences.append(
            "That is a 95% lower bound: ranks cannot show effects that are as small as the noise."
        )
    if (rho := float(fit.list_table()["correlation"].median())) >= 0.1:
        rest = "The other items" if fit.p_distinct() >= 0.95 else "The lists"
        sentences.append(f"{rest} correlate at {rho:.2f} throughout, which counts for no item.")
    return paragraph(*sentences)


def _doubt(fit: "Replicability", end: str) -> str:
    """Why an end has no selection, or no sure one."""
    own, where, chance = fit.group("items").sel(kind=end), _where(fit, end), fit.p_distinct(end=end)
    if own["p_distinct"] > 0.95 and own["p_same_way"] < 0.5:
        return f"The sizes agree{where}, and the directions do not."
    if chance < 0.5:
        return f"No distinct set of items stands out{where}."
    if chance < 0.95:
        return f"The data cannot tell whether a distinct set exists{where} ({show_share(chance)})."
    if not len(fit.select(end=end)):
        least = fit.count_interval(end=end)[0]
        return f"At least {least:,} items are real{where}, but none can be singled out."
    return ""


def _where(fit: "Replicability", end: str) -> str:
    return f" at the {end}" if fit.ends[1:] else ""


def caveats(fit: "Replicability") -> list[Finding]:
    """The corners that the model misses by enough to matter to the selection."""
    selected = sum(len(fit.select(fit.fdr, end=end)) for end in fit.ends)
    check = fit.predictive_check()
    gaps = (check["observed"] - check["replicated"]).abs()
    missed = check[(check["p_value"] < CHECK_LEVEL) & (gaps > _MATTERS * selected)]
    if not selected or missed.empty:
        return []
    said = f"The predictive check finds a misfit in {len(missed)} of its {len(check)} counts"
    return [Caveat.MISFIT(f"{said}, so the error rate is approximate.", rows=list(missed.index))]


def model(fit: "Replicability") -> str:
    """The model and the selection, for a paper."""
    composite = ""
    if len(fit.lists) > 2:
        composite = (
            " The likelihood was a composite over pairs of lists, and the number of lists in which "
            "an effect shows was then estimated by EM."
        )
    return (
        "Ranks were modelled as a mixture of real items, whose effects the lists share, and a "
        "correlated background with heavy tails and effects in single lists."
        f"{composite} Whether any real items exist was weighed by the "
        "marginal likelihood. Items were selected by falling posterior probability, while their "
        f"mean probability of being false was at most {fit.fdr:g}."
    )


def _lists(fit: "Replicability") -> str:
    total = len(fit.lists)
    if (fit.settings["at_least"] or total) < total:
        return f"at least {fit.settings['at_least']} of the {total} lists"
    if total < len(fit.rankings.names):
        return f"the {total} lists that agree"
    if fit._partly is not None:
        return "all the lists that measured them"
    return "both lists" if total == 2 else f"all {total} lists"

"""What a replicability fit says, in words."""

from typing import TYPE_CHECKING

from rankdepth.classical.overlap.sameness import MEANING
from rankdepth.display.text import show_share
from rankdepth.errors import counted, listing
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
    """The selection, and how many items are real or why none is."""
    items, parts, counted_real = fit.group("items"), [], False
    if fit.settings.get("nearly_same"):
        said = ["Real items cannot be told from the rest, so none is selected.", MEANING]
        return " ".join(filter(None, [*said, fit._ties.sentence(())]))
    if fit.settings.get("opposed"):
        return f"{headline(fit)}. The lists are opposed: one's top is another's bottom."
    for end in fit.ends[:2]:
        own, low = items.sel(kind=end), fit.count_interval(end=end)[0]
        where = f" at the {end}" * (len(fit.ends) > 1)
        if own["p_distinct"] > 0.95 and own["p_same_way"] < 0.5:
            parts.append(f"The sizes agree{where}, and the directions do not.")
        elif fit.p_distinct(end=end) < 0.5:
            parts.append(f"No distinct set of items stands out{where}.")
        elif fit.p_distinct(end=end) < 0.95:
            chance = show_share(fit.p_distinct(end=end))
            parts.append(f"The data cannot tell whether a distinct set exists{where} ({chance}).")
        elif not len(fit.select(fit.fdr, end=end)):
            parts.append(f"At least {low:,} items are real{where}, but none can be singled out.")
            counted_real = True
        else:
            parts.append(
                f"At least {low:,} items are real{where} (a 95% lower bound: ranks cannot show "
                "effects that are as small as the noise)."
                if not counted_real
                else f"At least {low:,} are real{where}."
            )
            counted_real = True
    rho = float(fit.list_table()["correlation"].median())
    if rho >= 0.1:
        rest = "The other items" if counted_real else "The lists"
        parts.append(f"{rest} correlate at {rho:.2f} throughout, which counts for no item.")
    parts += [fit._ties.sentence(fit.ends)]
    return " ".join(filter(None, [f"{headline(fit)}.", *parts]))


def caveats(fit: "Replicability") -> list[Finding]:
    """The corners that the model misses by enough to matter to the selection."""
    selected = sum(len(fit.select(fit.fdr, end=end)) for end in fit.ends)
    check = fit.predictive_check()
    gaps = (check["observed"] - check["replicated"]).abs()
    missed = check[(check["p_value"] < CHECK_LEVEL) & (gaps > _MATTERS * selected)]
    if not selected or missed.empty:
        return []
    said = f"The predictive check finds a misfit in {listing(missed.index, 2)}"
    return [Caveat.MISFIT(f"{said}, so the error rate is approximate.")]


def model(fit: "Replicability") -> str:
    """The model and the selection, for a paper."""
    composite = (
        " The likelihood was a composite over pairs of lists, and the number of lists in which "
        "an effect shows was then estimated by EM."
    )
    return (
        "Ranks were modelled as a mixture of real items, whose effects the lists share, and a "
        "correlated background with heavy tails and effects in single lists."
        f"{composite * (len(fit.lists) > 2)} Whether any real items exist was weighed by the "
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

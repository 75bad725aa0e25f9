"""What a replicability fit says, in words."""

from typing import TYPE_CHECKING

from rankdepth.display.text import show_share
from rankdepth.errors import counted, listing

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
        return f"{counted(counts[0], 'item')} of {fit.n_items:,} {verb} in {_lists(fit)}, {rate}"
    up, down, opposed = counts
    return (
        f"Of {fit.n_items:,} items, {up:,} are up in {_lists(fit)}, {down:,} are down and "
        f"{opposed:,} are opposed, each {rate}"
    )


def answer(fit: "Replicability") -> str:
    """The selection, and how many items are real or why none is."""
    items, parts = fit.group("items"), []
    for end in fit.ends[:2]:
        own, (low, high) = items.sel(kind=end), fit.count_interval(end=end)
        where = f" at the {end}" * (len(fit.ends) > 1)
        if own["p_distinct"] > 0.5 > own["p_same_way"]:
            parts.append(f"The sizes agree{where}, and the directions do not.")
        elif fit.p_distinct(end=end) < 0.5:
            parts.append(f"No distinct set of items stands out{where}.")
        elif fit.p_distinct(end=end) < 0.95:
            chance = show_share(fit.p_distinct(end=end))
            parts.append(f"The data cannot tell whether a distinct set exists{where} ({chance}).")
        else:
            parts.append(
                f"At least {low:,} items are real{where}: the model counts {low:,} to {high:,} "
                "(90% interval), and misses effects that are as small as the noise."
                if not parts or not parts[0].startswith("At least")
                else f"At least {low:,} are real{where} ({low:,} to {high:,})."
            )
    rho = float(fit.list_table()["correlation"].median())
    if rho >= 0.1:
        rest = "The other items" if any(p.startswith("At least") for p in parts) else "The lists"
        parts.append(f"{rest} correlate at {rho:.2f} throughout, which counts for no item.")
    return " ".join([f"{headline(fit)}.", *parts])


def caveats(fit: "Replicability") -> list[str]:
    """The corners that the model misses by enough to matter to the selection."""
    selected = sum(len(fit.select(fit.fdr, end=end)) for end in fit.ends)
    check = fit.predictive_check()
    gaps = (check["observed"] - check["replicated"]).abs()
    missed = check[check["verdict"].str.startswith("misfit") & (gaps > _MATTERS * selected)]
    if not selected or missed.empty:
        return []
    return [
        f"The predictive check finds a misfit in {listing(missed.index, 2)}, so the error rate is "
        "approximate."
    ]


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
    return "both lists" if total == 2 else f"all {total} lists"

"""Which items the votes connect."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rankdepth.arrays import Ints
from rankdepth.errors import InputError, listing
from rankdepth.findings import Finding, Warn

if TYPE_CHECKING:
    from rankdepth.data.comparisons import Comparisons


def component_warnings(votes: "Comparisons", basis: str) -> list[Finding]:
    """Name the groups that no vote joins."""
    component = votes.components
    count = int(component.max())
    if count == 1:
        return []
    if np.mean(component == 1) > 0.5:
        message = (
            f"No vote connects {listing(votes.items[component > 1])} to the other items. The ranks "
            f"of those few rest on {basis}. --largest (votes.largest_group()) leaves them out."
        )
        return [Warn.UNCONNECTED(message, groups=count)]
    groups = "; ".join(listing(votes.items[component == i + 1], 4) for i in range(min(count, 6)))
    message = (
        f"The items fall into {count} groups that no vote connects: {groups}{'; …' * (count > 6)}. "
        f"Ranks across these groups rest on {basis}, and not on the votes."
    )
    verdict = f"The votes cannot name a best item, since they fall into {count} unconnected groups."
    return [Warn.UNCONNECTED(message, groups=count, verdict=verdict)]


def check_estimate_exists(votes: "Comparisons") -> None:
    """Refuse votes whose likelihood has no maximum. A tie counts as a win for both."""
    won, lost = (votes.counts[:, [side, 2]].any(axis=1) for side in (0, 1))
    winner, loser = np.append(votes.a[won], votes.b[lost]), np.append(votes.b[won], votes.a[lost])
    group = connected_groups(len(votes.items), winner, loser, "strong")
    if group.max() == 1:
        return
    across = group[winner] != group[loser]
    never = {
        "lost to": np.setdiff1d(group, group[loser[across]]),
        "beat": np.setdiff1d(group, group[winner[across]]),
    }
    verb = max(never, key=lambda verb: never[verb].max())
    raise InputError(
        "No maximum likelihood estimate exists, because the win graph is not strongly connected: "
        f"{listing(votes.items[group == never[verb].max()])} never {verb} any of the other items. "
        'Fit with "laplace" or "nuts", whose prior keeps strengths finite.'
    )


def connected_groups(n: int, source: Ints, target: Ints, connection: str) -> Ints:
    """By item, the number of its "weak" or "strong" component, with 1 for the largest."""
    if n * n < len(source):
        source, target = np.divmod(np.flatnonzero(np.bincount(source * n + target)), n)
    graph = coo_array((np.ones(len(source), bool), (source, target)), shape=(n, n))
    labels = connected_components(graph, connection=connection)[1]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels] + 1

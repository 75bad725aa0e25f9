"""What the classical and the Bayesian leaderboard both say, in words."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats, Ints
from rankdepth.classical.leaderboard.means import Means, fixed_datasets
from rankdepth.classical.leaderboard.missing import fitted_means, linked_to
from rankdepth.data.scores import Scores
from rankdepth.errors import counted, listing
from rankdepth.findings import Caveat, Finding

#: At most so many datasets are left out in turn: those that favour the leader most.
_MOST_TRIED = 10


def quantity(scores: Scores) -> str:
    """What a model's score is."""
    if scores.unit == "dataset":
        return "mean scaled score"
    return (
        f"mean {scores.cells['metric'].item()!r}" if "metric" in scores.cells else "share correct"
    )


def leads(scores: Scores, means: Means, leader: int) -> str:
    """The clause that names the model at this place as the best, or all that tie with it."""
    most = "lowest" if means.sign < 0 else "highest"
    what = f"the {most} {quantity(scores)}" if not _correct(scores) else "the most right"
    tied, n = means.leaders, len(means.mean)
    if len(tied) == n:
        return f"All {n:,} models tie"
    if leader in tied and len(tied) > 1:
        return f"{listing(scores.models[tied])} tie for {what} of the {n:,} models"
    among = f"the {n:,} models" if means.contenders.all() else "the models with enough scores"
    verb = "gets" if _correct(scores) else "has"
    return f"{listing([scores.models[leader]])} {verb} {what} of {among}"


def show_score(scores: Scores, value: float) -> str:
    """A score, in its own terms."""
    return f"{value:.1%}" if _correct(scores) else _number(value)


def show_gap(scores: Scores, gap: float, low: float, high: float, probability: float) -> str:
    """A difference of two scores with its interval."""
    size, *ends = (f"{100 * x:z.1f}" if _correct(scores) else _number(x) for x in (gap, low, high))
    points = " percentage points" if _correct(scores) else ""
    return f"{size}{points} ({probability:.0%} interval {' to '.join(ends)})"


def sampled_from(scores: Scores, means: Means) -> str:
    """What the intervals allow for, as a sentence."""
    if scores.unit == "fold":
        return "Intervals allow for the data that folds share, and hold for this dataset alone."
    if means.n_units < len(means.unit):
        return f"Intervals take the {means.n_units:,} datasets as a sample, and not the questions."
    fixed = ", from these datasets" if "within" in scores.cells else ""
    return f"Intervals take the {scores.unit}s as a sample{fixed}."


def gaps(means: Means) -> str:
    """For a methods paragraph: what was done about missing scores."""
    if means.n_scores.min() == len(means.unit):
        return ""
    return "Missing scores were allowed for by generalised least squares."


def cuts(means: Means, summary: pd.DataFrame) -> str:
    """For a methods paragraph: whether an interval ends at a bound."""
    at_a_bound = summary[["low", "high"]].isin(means.scale.bounds).any(axis=None)
    if means.of_shares or not at_a_bound:
        return ""
    return "Intervals were cut at the bounds of the scores."


def gap_caveats(scores: Scores, means: Means) -> list[Finding]:
    """Name the models with too few scores, with corrected ones, and with no link to the leader."""
    found, few, units = [], np.flatnonzero(~means.contenders), f"{scores.unit}s"
    if len(few):
        counts = ", ".join(
            f"{listing([scores.models[i]])} has {means.n_scores[i]}" for i in few[:4]
        )
        counts += ", and so on" if len(few) > 4 else ""
        said = f"Of the {len(means.unit):,} {units}, {counts}"
        found.append(Caveat.FEW_SCORES(f"{said}: too few for a place."))
    leader, seen, own = means.leaders[0], ~np.isnan(means.table), np.nanmean(means.table, axis=1)
    notable = means.contenders & (means.selected | (np.arange(len(own)) == leader))
    for i in np.flatnonzero(
        notable & (np.abs(means.mean - own) > 0.5 * np.sqrt(means.variance) + 1e-9)
    )[:3]:
        found.append(
            Caveat.CORRECTED_SCORE(
                f"{listing([scores.models[i]])} has {show_score(scores, own[i])} on its "
                f"{means.n_scores[i]:,} of the {len(means.unit):,} {units}. Its score is an "
                "estimate for them all, from how the other models did on the rest."
            )
        )
    # Where any model's questions are selected, even a thin link is all that compares the models.
    apart, how = ~linked_to(leader, seen, 1), f"no {scores.unit}"
    if not means.selected.any() and (thin := ~linked_to(leader, seen)).sum() > apart.sum():
        apart, how = thin, f"few {units}"
    if apart.any():
        found.append(
            Caveat.UNSHARED(
                f"The leader shares {how} with {listing(scores.models[apart])}, so their {units} "
                "are taken to be equally hard."
            )
        )
    return found


def deciding_by_mean(scores: Scores, means: Means) -> list[Finding]:
    """Say which one dataset the lead in the mean rests on, if any does."""
    if scores.unit != "dataset" and "within" not in scores.cells:
        return []
    table, kept, dataset = means.table, means.contenders, fixed_datasets(scores)
    influence = means.sign * fitted_means(table, means.scale, dataset).influence[kept]

    def without(dropped: Ints) -> Floats:
        rest, mean = np.delete(table, dropped, axis=1), np.full(len(table), np.nan)
        left = ~np.isnan(rest).all(axis=1)
        own = None if dataset is None else np.delete(dataset, dropped)
        mean[left] = fitted_means(rest[left], means.scale, own).mean
        return np.nan_to_num(means.sign * mean[kept], nan=-np.inf, neginf=-np.inf)

    merit = means.sign * means.mean[kept]
    return deciding(scores, scores.models[kept], merit, influence, without)


def deciding(
    scores: Scores,
    models: pd.Index,
    merit: Floats,
    influence: Floats,
    without: Callable[[Ints], Floats],
) -> list[Finding]:
    """`influence` is each column's rough part in `merit`, and `without` gives that less some."""
    cells, leader = scores.cells, int(merit.argmax())
    by = cells["dataset"] if scores.unit == "dataset" else cells.get("within")
    if by is None or np.sum(merit == merit.max()) > 1:
        return []
    names, place = np.unique(by.values, return_inverse=True)
    if len(names) == 1:
        return []
    rough = merit[:, None] - np.array([np.bincount(place, row) for row in influence])
    rough = np.delete(rough, leader, axis=0).max(axis=0, initial=-np.inf) - rough[leader]
    changes = {}
    for i in np.argsort(-rough)[:_MOST_TRIED]:
        rest = without(np.flatnonzero(place == i))
        if rest.max() > rest[leader] + 1e-12 * abs(rest.max()):
            changes[names[i]] = models[rest.argmax()]
    if not changes:
        return []
    (dataset, model), more = next(iter(changes.items())), len(changes) - 1
    said = f"Without the dataset {listing([dataset])}, {listing([model])} would lead."
    if more:
        least = "at least " if len(changes) == _MOST_TRIED else ""
        others = f"{least}{counted(more, 'other')}"
        said += f" The lead also rests on {others}: {listing(list(changes)[1:], 3)}."
    return [Caveat.ONE_DATASET_DECIDES(said, datasets=list(map(str, changes)))]


def _correct(scores: Scores) -> bool:
    return scores.by_question and "metric" not in scores.cells


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"

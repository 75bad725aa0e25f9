"""The result of `elo`."""

import warnings
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from rankdepth import limits
from rankdepth.arrays import Floats, Ints, equal_tails
from rankdepth.classical.elo.runs import ELO_SCALE, Rules, Setting, in_sequence, pack_votes, trace
from rankdepth.data.comparisons import grade_scores
from rankdepth.display.text import paragraph
from rankdepth.errors import InputError, check_choice, counted, listing
from rankdepth.ranks import average_ranks
from rankdepth.results.base import Estimate, index_of
from rankdepth.results.votes import VotesResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Elo(VotesResult):
    """Elo ratings over one or more orders of the votes."""

    kind = "elo"
    title = "Elo"
    gives_way = True

    @property
    def ratings(self) -> pd.Series:
        """The mean rating of each item over the runs, best first."""
        return self._best_first(self.group("runs")["rating"].values.mean(axis=0), "rating")

    @property
    def scaled(self) -> pd.Series:
        """The ratings scaled from 0 for the worst item to 1 for the best. 1/2 if all are equal."""
        ratings = self.ratings
        return (
            ((ratings - ratings.min()) / (ratings.max() - ratings.min()))
            .fillna(0.5)
            .rename("scaled")
        )

    @property
    def consistency(self) -> float:
        """The share of votes between unequal ratings that the higher one won, over the runs."""
        return float(self.group("runs")["consistency"].to_series().mean())

    @property
    def weighted_consistency(self) -> float:
        """The same, with each vote weighted by the gap between the ratings."""
        return float(self.group("runs")["weighted_consistency"].to_series().mean())

    @property
    def rules(self) -> Rules:
        """The settings of an update."""
        settings = self.settings
        return Rules(settings["k"], settings["curve"] == "normal", settings["rounding"])

    @property
    def home(self) -> float:
        """Side a's advantage, in points."""
        return float(self.settings.get("home", 0))

    def interval(self, probability: float = 0.95) -> pd.DataFrame:
        """Bootstrap intervals for the ratings."""
        low, high = self._bounds(probability)[:, -1]
        return pd.DataFrame({"low": low, "high": high}, self._items).loc[self.ratings.index]

    def width_by_runs(self, probability: float = 0.95) -> pd.DataFrame:
        """How the intervals' width falls as more orders are averaged. Use enough for it to stop."""
        low, high = self._bounds(probability)
        widths = pd.DataFrame(high - low, index_of(self.group("bootstrap")["runs"]))
        return pd.DataFrame({"mean_width": widths.mean(axis=1), "sd_width": widths.std(axis=1)})

    def ratings_at(self, when: Any) -> pd.Series:
        """Sequential Elo after the votes up to a date, best first, of the items seen by then."""
        votes, (who, after, times) = self.votes, self._in_time
        seen = (times <= votes.time_of(when))[:, None] & (who >= 0)
        last = pd.Series(after[seen]).groupby(who[seen]).last()
        last = last.set_axis(self._items[last.index]).rename("rating")
        return last.sort_values(ascending=False, kind="stable")

    def trajectory(
        self, items: Sequence[Any] | None = None, *, by: Literal["vote", "time"] = "vote"
    ) -> pd.DataFrame:
        """The ratings after each vote of the first run, with a column per item.

        By "time" there is a row per date, and no rating before an item's first vote or after its
        last.
        """
        check_choice("by", by, ("vote", "time"))
        votes, start = self.votes, np.array(self.group("runs")["start"])
        places = np.arange(len(start)) if items is None else self._places(items)
        limits.check_limit(
            "ratings", votes.n_votes * len(places), limits.DENSE_VALUES // 2, "Name fewer items."
        )
        if by == "time":
            who, after, times = self._in_time
            vote, side = np.nonzero(np.isin(who, places))
            last = pd.Series(after[vote, side]).groupby([times[vote], who[vote, side]]).last()
            wide = last.unstack()[places].ffill(limit_area="inside")
            wide = wide.set_axis(votes.time_labels(wide.index.to_numpy()))
            return wide.set_axis(self._items[places], axis=1)
        seed, setting = self.settings["random_seed"], Setting.of(votes, self.home)
        packed = pack_votes(votes, bool(self.home))[0]
        who, after = trace(packed, start, self.rules, setting, None if votes.ordered else seed)
        path = np.full((len(who) + 1, len(places)), np.nan)
        path[0] = start[places]
        for column, place in enumerate(places):
            vote, side = np.nonzero(who == place)
            path[vote + 1, column] = after[vote, side]
        return pd.DataFrame(path, columns=self._items[places]).ffill().rename_axis("vote")

    def summary(self) -> pd.DataFrame:
        """Each item's rank and rating. `order_sd` is the spread over orders, and not an error."""
        runs, ratings = self.group("runs"), self.ratings
        table = pd.DataFrame({"rank": average_ranks(ratings.to_numpy()), "rating": ratings})
        if self.settings["n_bootstrap"]:
            table = table.join(self.interval())
        by_item = pd.DataFrame(
            {"order_sd": pd.DataFrame(runs["rating"].values).std(), "votes": runs["votes"]}
        )
        if runs["component"].max() > 1:
            by_item["component"] = runs["component"]
        return table.assign(scaled=self.scaled).join(by_item.set_axis(self._items))

    @property
    def answer(self) -> str:
        ratings, votes = self.ratings, self.votes
        best = ratings.index[ratings == ratings.iloc[0]]
        sentences = [
            f"By Elo over {counted(self.settings['runs'], 'order')} of the votes, "
            f"{listing(best)} {'leads' if len(best) == 1 else 'lead'} the {len(ratings):,} items, "
            f"with {ratings.iloc[0]:.0f} points."
        ]
        if votes.dated and self.settings["runs"] > 1:
            now = self.ratings_at(votes.details["time"].max())
            latest = now.index[now.index.isin(votes.items[votes.active])][:1]
            if not latest.isin(best).all():
                sentences.append(
                    f"In their own order the votes put {listing(latest)} first, which is to be "
                    "believed only if strengths change over time."
                )
        if votes.is_uneven:
            mean = ratings.mean()
            sentences.append(f"Sides of different sizes have moved the mean to {mean:.0f}.")
        if np.isfinite(self.consistency):
            sentences.append(
                f"{self.consistency:.0%} of the decided votes went to the higher-rated item "
                f"({self.weighted_consistency:.0%} when weighted by the gap)."
            )
        return self._with_verdicts(paragraph(*sentences, self._grade_scores))

    @property
    def methods(self) -> str:
        settings = self.settings
        rounded = ", rounded after each update" if settings["rounding"] else ""
        sentences = [
            f"Elo ratings (k = {settings['k']:g}, {settings['curve']} curve{rounded}) were "
            f"averaged over {counted(settings['runs'], 'order')} of the votes, with the "
            "consistency indices of the R package EloChoice."
        ]
        if "laps" in settings:
            sentences.append(
                "Since the ratings forgot early votes, each shuffled order was cut into "
                f"{settings['laps']:,} laps, and the end of each lap counted as an order."
            )
        if self.home:
            sentences.append(f"The home advantage was {self.home:g} points.")
        if settings.get("tuned"):
            sentences.append("Settings were tuned to predict each vote from those before it.")
        sentences.append(self._grade_scores)
        if self.votes.has_teams:
            sentences.append(
                "Each player got the change of their side, rated as its members' mean."
            )
        if settings["n_bootstrap"]:
            sentences.append(
                f"Intervals are 95% percentiles of {settings['n_bootstrap']:,} resamples of the "
                f"{settings['resample']}."
            )
        return paragraph(*sentences)

    @property
    def _grade_scores(self) -> str:
        if "grade" not in self.group("input"):
            return ""
        grades = np.unique(np.abs(self.group("input")["grade"].values))
        scored = (f"{g:g} as {s:.3g}" for g, s in zip(grades, grade_scores(grades), strict=True))
        return f"A grade in a side's favour was scored: {', '.join(scored)}."

    def plot(self) -> "Figure":
        """The ratings, with their bootstrap intervals if there are any."""
        from rankdepth.display.pairwise_figures import ratings_figure

        table = self.summary()
        bars = ", with 95% bootstrap intervals" if "low" in table else ""
        return ratings_figure(
            f"{table.index[0]} has the highest Elo rating", table, f"mean Elo rating{bars}"
        )

    def plot_trajectory(self, items: Sequence[Any] | None = None) -> "Figure":
        """The first run's ratings, vote by vote, of these items or of five across the range."""
        from rankdepth.display.pairwise_figures import trajectory_figure

        order = self.ratings.index
        spread = order[np.unique(np.linspace(0, len(order) - 1, 5).astype(int))]
        by: Any = "time" if self.votes.dated else "vote"
        return trajectory_figure(self.trajectory(list(spread if items is None else items), by=by))

    def tables(self) -> dict[str, pd.DataFrame]:
        widths = {"width_by_runs": self.width_by_runs()} if self.settings["n_bootstrap"] else {}
        return {"summary": self.summary(), **widths}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        # Over votes in no real order, a trajectory shows only noise.
        in_order = self.votes.dated or (self.votes.ordered and self.settings["runs"] == 1)
        return {"figure": self.plot} | ({"trajectory": self.plot_trajectory} if in_order else {})

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        ratings = self.ratings.loc[self._items].to_numpy()
        bounds: Any = self._bounds(probability)[:, -1] if self.settings["n_bootstrap"] else []
        strength = Estimate(*((x - ratings.mean()) / ELO_SCALE for x in (ratings, *bounds)))
        found = {"strength": strength, "rank": Estimate(average_ranks(ratings))}
        return {name: each._replace(labels=self._items) for name, each in found.items()}

    def _headline(self) -> dict[str, Any]:
        indices = {
            "consistency": self.consistency,
            "weighted_consistency": self.weighted_consistency,
        }
        return {"ratings": self.ratings, **indices, "summary": self.summary()}

    @cached_property
    def _in_time(self) -> tuple[Ints, Floats, Floats]:
        """For each vote in its turn: its sides, their ratings after it, and its time."""
        votes, start = self.votes, np.array(self.group("runs")["start"])
        times, (packed, rows) = votes.times("Elo by date"), in_sequence(votes, bool(self.home))
        return *trace(packed, start, self.rules, Setting.of(votes, self.home)), times[rows]

    def _bounds(self, probability: float) -> Floats:
        if not self.settings["n_bootstrap"]:
            raise InputError("Intervals need resamples. Call elo with n_bootstrap=200 or more.")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "All-NaN slice")
            ratings = self.group("bootstrap")["rating"].values
            return np.asarray(np.nanquantile(ratings, equal_tails(probability), axis=0))

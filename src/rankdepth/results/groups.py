"""One analysis of each of several groups, in one result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
import xarray as xr

from rankdepth.display.merged_text import merged
from rankdepth.display.text import show_count
from rankdepth.errors import InputError, counted, listing
from rankdepth.findings import Finding
from rankdepth.findings import merged as merged_findings
from rankdepth.results.base import KINDS, Result, coordinate, index_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The number in each kind's summary that a figure shows, and its axis's label.
_SHOWN = {
    "window_depth": ("k", "depth by the stopping rule"),
    "hall_schimek_depth": ("k", "depth by Hall and Schimek's method"),
    "replicability": ("count_low", "real items, at least"),
    **dict.fromkeys(("elo", "bradley_terry", "plackett_luce"), ("rating", "the leader's rating")),
    "overlap": ("shared", "items shared among the first"),
}


@dataclass(frozen=True)
class _NoInput:
    findings: tuple[Finding, ...] = ()

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset()


class ByGroup(Result):
    """A result for each group, as `result[name]`, or the reason why a group has none."""

    kind = "by_group"
    title = "By group"

    @classmethod
    def of(
        cls,
        fits: Mapping[Any, Result | str],
        groups: Mapping[str, xr.Dataset] | None = None,
        doubts: Sequence[Finding] = (),
        **settings: Any,
    ) -> Self:
        """From each group's result or problem."""
        done = {name: fit for name, fit in fits.items() if isinstance(fit, Result)}
        if not done:
            raise InputError("No group could be fitted. {!r}: {}".format(*next(iter(fits.items()))))
        problems = coordinate(fit if isinstance(fit, str) else "" for fit in fits.values())
        names = pd.Index(list(fits))
        labels = names.to_numpy() if names.dtype.kind in "iuf" else coordinate(map(str, fits))
        nodes = {"groups": xr.Dataset({"problem": ("group", problems)}, {"group": labels})}
        each = {name: fit._recorded for name, fit in done.items()}
        common = set.intersection(*map(set, each.values()))
        of_all = [x for x in next(iter(each.values())) if x in common]
        own = merged_findings(
            {n: [x for x in found if x not in common] for n, found in each.items()}
        )
        unsound = any(fit.unsound for fit in done.values())
        doubts = [*doubts, *of_all, *own]
        tree = cls.build(
            _NoInput(), nodes | dict(groups or {}), settings, doubts, unsound=unsound
        ).data
        places = {name: f"group_{i}" for i, name in enumerate(fits)}
        tree.update({places[name]: fit._tree for name, fit in done.items()})
        return cls(tree)

    def __getitem__(self, name: Any) -> Any:
        at = self._place(name)
        if problem := self.problems.iloc[at]:
            raise InputError(f"The group {listing([name])} has no result. {problem}")
        return self._fits[self.problems.index[at]]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    @property
    def problems(self) -> pd.Series:
        """By group, why it has no result. It is empty for those that have one."""
        data = self.group("groups")
        return pd.Series(data["problem"].values, index_of(data["group"]), object, name="problem")

    @property
    def heading(self) -> str:
        return f"{self._first.heading}, by group"

    @property
    def answer(self) -> str:
        each = [f"{listing([name])}: {fit.answer}" for name, fit in self._fits.items()]
        whole = f"The table has {counted(len(self), 'group')}."
        return " ".join([*(each if len(each) <= 3 else [whole]), *self._failures()])

    @property
    def direction(self) -> str:
        return merged({name: fit.direction for name, fit in self._fits.items()})

    @property
    def methods(self) -> str:
        each = {name: fit.methods for name, fit in self._fits.items()}
        return f"Each group was analysed apart. {merged(each)}"

    def summary(self) -> pd.DataFrame:
        """The groups' summaries, one below another."""
        parts = {}
        for name, problem in self.problems.items():
            table = pd.DataFrame({"problem": [problem]}) if problem else self._fits[name].summary()
            parts[name] = table.reset_index(drop=not any(table.index.names))
        return pd.concat(parts, names=["group"]).droplevel(1)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"summary": self.summary()}
        if hasattr(self._first, "item_table"):
            items = {name: fit.item_table() for name, fit in self._fits.items()}
            tables["items"] = pd.concat(items, names=["group"])
        return tables

    def plot(self) -> "Figure":
        """The main number of each group."""
        from rankdepth.display.group_figures import forest_figure

        rows = self.summary()
        kind = self._first.kind
        shown, label = _SHOWN.get(kind) or [rows.select_dtypes("number").columns[0]] * 2
        if kind == "overlap":
            common = rows["depth"].value_counts().loc[lambda n: n == len(self)].index
            depth = min(common, key=lambda x: abs(x - 100), default=rows["depth"].min())
            rows = rows[rows["depth"] == depth]
            label = f"{label} {depth:,.0f}"
            rows = rows.assign(mark=rows["chance"].map(lambda x: f"{show_count(x)} by chance"))
        elif "p_noise" in rows:
            rows["mark"] = (rows["p_noise"] > 0.05).map({True: "noise alone can do this"})
        elif named := [name for name in ("item", "model") if name in rows]:
            rows["mark"] = rows[named[0]].map(str)
        table = rows.groupby("group", sort=False).first().reindex(self.problems.index)
        table = table.reindex(columns=[shown, "mark"]).set_axis(["k", "mark"], axis=1)
        return forest_figure(self.heading, table, label)

    def _headline(self) -> dict[str, Any]:
        each = {name: fit.to_dict() for name, fit in self._fits.items()}
        return {"summary": self.summary(), "groups": each}

    def _failures(self) -> list[str]:
        failed = self.problems.index[self.problems != ""]
        if failed.empty:
            return []
        return [f"There is no result for {listing(failed)}: the table says why."]

    def _place(self, name: Any) -> int:
        names = list(map(str, self.problems.index))
        if str(name) not in names:
            raise InputError(f"No group {listing([name])}. There are {listing(names, 20)}.")
        return names.index(str(name))

    @property
    def _first(self) -> Any:
        return next(iter(self._fits.values()))

    @cached_property
    def _fits(self) -> dict[Any, Any]:
        nodes = {
            n: self._tree.children.get(f"group_{i}") for i, n in enumerate(self.problems.index)
        }
        return {
            name: KINDS[node.attrs["kind"]](node.copy(inherit=False))
            for name, node in nodes.items()
            if node is not None
        }

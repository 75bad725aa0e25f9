"""What every result has: one tree, an answer in words, a table, a figure and a file."""

import json
import os
import platform
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache, wraps
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, Protocol, Self

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.display import text
from rankdepth.errors import InputError, listing
from rankdepth.findings import OF_A_FIT, UNSOUND, Finding, announce, texts
from rankdepth.inference.draws import pooled, with_labels
from rankdepth.ranks import discrete_summary
from rankdepth.results.storage import FORMAT_VERSION, write_tree

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LIBRARIES = (
    "rankdepth", "numpy", "scipy", "pandas", "xarray", "numba", "pymc", "jax", "blackjax", "nutpie",
    "arviz-stats",
)  # fmt: skip


#: The registry. A class enters it by naming its `kind`.
KINDS: dict[str, type["Result"]] = {}


class Estimate(NamedTuple):
    """A value or an array of them, with an interval and posterior draws if there are any."""

    value: Any
    low: Any = np.nan
    high: Any = np.nan
    draws: Floats | None = None
    #: What its elements are of, if they lie along one dimension.
    labels: pd.Index | None = None


class Input(Protocol):
    """One of the three kinds of data."""

    @property
    def findings(self) -> tuple[Finding, ...]: ...

    def to_dataset(self) -> xr.Dataset: ...


class Result(ABC):
    """An immutable view of one `xarray.DataTree`."""

    #: The name under which a saved tree finds its class again, and of the function that makes it.
    kind: ClassVar[str]
    title: ClassVar[str]
    #: Its key in a command's JSON, and the stem of its files, where that is not the kind.
    short_name: ClassVar[str] = ""
    #: Whether it names a leader of its own, which gives way to that of a Bayesian fit beside it.
    gives_way: ClassVar[bool] = False
    #: Of a comparison: the classical and the Bayesian class, and the function that compares them.
    compares: ClassVar[tuple[type["Result"], type["Result"], Callable[..., "Result"]] | None] = None
    _tree: xr.DataTree

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls
        for name, method in list(vars(cls).items()):
            if name.startswith("plot") and callable(method):
                setattr(cls, name, _with_verdict(method))

    def __init__(self, tree: xr.DataTree) -> None:
        for node in tree.subtree:
            for values in node.data_vars.values():
                values.values.flags.writeable = False
        object.__setattr__(self, "_tree", tree)

    @classmethod
    def build(
        cls,
        source: Input,
        groups: Mapping[str, xr.Dataset],
        settings: Mapping[str, Any],
        findings: Iterable[Finding] = (),
        **records: Any,
    ) -> Self:
        """Assemble a result, and give its new warnings."""
        announce(findings := list(findings))
        every = list(dict.fromkeys([*source.findings, *findings]))
        records |= {
            "settings": settings,
            "findings": [each.to_dict() for each in every],
            # These two are for programs that read the file without this package.
            "notes": texts(every, "note"),
            "warnings": texts(every, "warning"),
            "versions": library_versions(),
            "contents": {name: list(group.data_vars) for name, group in groups.items()},
        }
        attrs = {name: json.dumps(text.jsonable(value)) for name, value in records.items()}
        root = xr.Dataset(attrs={"kind": cls.kind, "format_version": FORMAT_VERSION, **attrs})
        labelled = {name: with_labels(group) for name, group in groups.items()}
        return cls(xr.DataTree.from_dict({"/": root, "input": source.to_dataset(), **labelled}))

    @property
    def data(self) -> xr.DataTree:
        """The tree. Its arrays are read-only, and adding to it leaves the result as it was."""
        return self._tree.copy(deep=False)

    @property
    def settings(self) -> dict[str, Any]:
        """The options of the analysis, with its seed."""
        return dict(self._record("settings", {}))

    @property
    def findings(self) -> list[Finding]:
        """Every note, warning and caveat. Each has a stable `code`, a `level` and a `text`."""
        return [*self._recorded, *self._caveats()]

    @property
    def notes(self) -> list[str]:
        """How the input was read, and the choices that its evidence settled."""
        return texts(self._recorded, "note")

    @property
    def warnings(self) -> list[str]:
        """Every doubt about the input and the fit."""
        return texts(self._recorded, "warning")

    @property
    def versions(self) -> dict[str, str]:
        """The libraries that computed the result."""
        return dict(self._record("versions", {}))

    @property
    def diagnostics(self) -> dict[str, Any]:
        """R-hat, effective sample size and divergences. Empty when nothing was sampled."""
        return dict(self._record("diagnostics", {}))

    @property
    def unsound(self) -> bool:
        """Whether this rests on a fit that failed its convergence checks."""
        failed = any(each.code in UNSOUND for each in self._recorded)
        return failed or not self.diagnostics.get("converged", not self._record("unsound", False))

    @property
    def failure(self) -> str:
        """The sentence that goes with the answer of an `unsound` result."""
        return "The fit failed its checks, so do not use these numbers." if self.unsound else ""

    @property
    def priors(self) -> dict[str, dict[str, Any]]:
        """The priors of a Bayesian result."""
        return dict(self._record("priors", {}))

    @property
    def heading(self) -> str:
        """The title, with what tells this result from others of its kind in one report."""
        tail, end = self.settings.get("tail"), self.settings.get("end")
        parts = [self.title]
        if tail:
            parts.append(f"{tail} tail")
        if end == "bottom":
            parts.append("bottom end")
        return ", ".join(parts)

    @property
    @abstractmethod
    def answer(self) -> str:
        """The finding, in a few sentences that could go into a paper."""

    @property
    def details(self) -> str:
        """What else was found. Nothing here limits the answer."""
        return ""

    @property
    def caveats(self) -> list[str]:
        """Where the data depart from the model."""
        return texts(self._caveats(), "caveat")

    @property
    def direction(self) -> str:
        """Which end of the scores counts as best, where the answer rests on that."""
        return ""

    @property
    def statement(self) -> str:
        """The answer, followed by its direction and its caveats."""
        return text.paragraph(self.answer, self.failure, self.direction, *self.caveats)

    def statement_beside(self, lead: "Result") -> str:
        """The statement, where it follows the finding of another result."""
        if self.gives_way and "posterior" in lead._tree.children:
            return f"{self.statement} Where they differ, believe the Bayesian finding above."
        return self.statement

    @property
    @abstractmethod
    def methods(self) -> str:
        """How the result was computed, in words fit for a paper."""

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """The main table."""

    @abstractmethod
    def plot(self) -> "Figure":
        """The main figure."""

    @abstractmethod
    def _headline(self) -> dict[str, Any]:
        """The numbers that `to_dict` gives."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by name."""
        return {"summary": self.summary()}

    def printed_tables(self) -> dict[str, pd.DataFrame]:
        """What a command prints, by heading: one table, unless an option asked for another."""
        return {"": self.summary()}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        """Every figure's maker, by name."""
        return {"figure": self.plot}

    def files(self) -> dict[str, bytes]:
        """Further files that a report holds, by the end of their names."""
        return {}

    def to_dict(self) -> dict[str, Any]:
        """The answer and its numbers, ready for JSON."""
        checks = {"diagnostics": self.diagnostics} if self.diagnostics else {}
        words = {"answer": self.answer, "details": self.details}
        whole = {**words, **self._headline(), **checks, "settings": self.settings}
        doubts = [each for each in self.findings if each.level != "note"]
        whole |= {"caveats": texts(doubts, "caveat"), "warnings": texts(doubts, "warning")}
        whole["findings"] = [{"code": x.code, "level": x.level, "text": x.text} for x in doubts]
        return dict(text.jsonable(whole))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the result as netCDF, whole or not at all. `rankdepth.load` reads it back."""
        return write_tree(self._tree, path)

    def group(self, name: str) -> xr.Dataset:
        """One group of the tree."""
        if name not in self._tree.children:
            raise InputError(f"No group {name!r}. This result has {listing(self._tree.children)}.")
        return self._tree.children[name].to_dataset()

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        """What a study scores: of the quantities in `names`, at least those that it estimates."""
        posterior = self.group("posterior") if "posterior" in self._tree.children else {}
        return posterior_estimates(posterior, probability, names)

    def _caveats(self) -> list[Finding]:
        return []

    @property
    def _recorded(self) -> list[Finding]:
        return [Finding.from_dict(each) for each in self._record("findings", [])]

    def _with_verdicts(self, answer: str) -> str:
        """The answer, after whatever a reader must know first."""
        verdicts = [each.values["verdict"] for each in self._recorded if "verdict" in each.values]
        return " ".join([*dict.fromkeys(verdicts), answer])

    def _with_settings(self, **changes: Any) -> Self:
        tree = self.data
        tree.attrs = tree.attrs | {"settings": json.dumps(text.jsonable(self.settings | changes))}
        changed = type(self)(tree)
        for name in ("_model", "_function"):
            object.__setattr__(changed, name, getattr(self, name, None))
        return changed

    def _record(self, name: str, default: Any) -> Any:
        return json.loads(self._tree.attrs[name]) if name in self._tree.attrs else default

    def _restore(self, kind: Any) -> Any:
        """The input as it was given. Its warnings stay with this result."""
        notes = (each for each in self._recorded if each.level == "note")
        of_input = tuple(each for each in notes if each.code not in OF_A_FIT)
        return replace(kind.from_dataset(self.group("input")), findings=of_input)

    def _sampled_by(self) -> str:
        """The sentence of a methods paragraph that describes the sampling."""
        checks = self.diagnostics
        sampler = checks.get("sampler", "nutpie")
        if sampler == "exact":
            return text.describe_checks(checks)
        if sampler == "importance":
            return f"The posterior was found by importance sampling. {text.describe_checks(checks)}"
        return (
            f"The posterior was sampled by NUTS ({sampler} {self.versions[sampler.lower()]}; "
            f"{checks['chains']} chains of {checks['draws']:,} draws after {checks['tune']:,} "
            f"tuning steps). {text.describe_checks(checks)}"
        )

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError("A result cannot be changed.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._tree,)

    def __repr__(self) -> str:
        return text.as_text(self.title, self.statement, self.summary(), self.warnings)

    def _repr_html_(self) -> str:
        return text.as_html(self.statement, self.summary(), self.warnings)


def _with_verdict(plot: Callable[..., "Figure"]) -> Callable[..., "Figure"]:
    """A figure travels without its warnings, so that of a failed fit says so itself."""

    @wraps(plot)
    def marked(result: Result, *arguments: Any, **options: Any) -> "Figure":
        from rankdepth.display.style import mark_unsound

        figure = plot(result, *arguments, **options)
        return mark_unsound(figure) if result.unsound else figure

    return marked


def summarised(draws: Floats, probability: float) -> Estimate:
    """The median and an equal-tailed interval of draws, which lie along the first axis."""
    median, low, high = discrete_summary(draws, probability)
    return Estimate(median, low, high, draws)


def posterior_estimates(
    posterior: Any, probability: float, names: Collection[str]
) -> dict[str, Estimate]:
    """Those of the named variables that a posterior has, with their labels."""
    found = {}
    for draws in (posterior[name] for name in names if name in posterior):
        labels = [index_of(draws[dim]) for dim in draws.dims[2:]]
        index = pd.MultiIndex.from_product(labels) if labels[1:] else next(iter(labels), None)
        found[draws.name] = summarised(pooled(draws), probability)._replace(labels=index)
    return found


def index_of(labels: xr.DataArray) -> pd.Index:
    """A coordinate as an index that is the same before and after saving."""
    values = labels.values
    return pd.Index(values, dtype=object if values.dtype.kind in "OUT" else None, name=labels.name)


def coordinate(labels: Iterable[Any]) -> Any:
    """Labels as an array for a tree."""
    return labels.to_numpy() if isinstance(labels, pd.Index) else np.array(list(labels), object)


@cache
def library_versions() -> dict[str, str]:
    """The versions of Python and of the libraries that affect the numbers."""
    return {"python": platform.python_version()} | {
        name: metadata.version(name) for name in _LIBRARIES
    }


def check_same_input(first: Result, second: Result, as_first: xr.Dataset | None = None) -> None:
    """Refuse to compare the results of different data. `as_first` is the second's, converted."""
    ours, theirs = first.group("input"), second.group("input") if as_first is None else as_first
    # Earlier releases saved no scores beside ranks, and no times, questions or margins of votes.
    later = {"score", "margin", "time", "time_is_date", "group", "group_index"} & (
        set(ours.variables) ^ set(theirs.variables)
    )
    ours, theirs = (each.drop_vars(later, errors="ignore") for each in (ours, theirs))
    if not ours.equals(theirs):
        raise InputError("The two results are of different data, so they cannot be compared.")

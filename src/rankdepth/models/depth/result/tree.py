"""How a depth result lies in its tree. The manual's page on results describes the groups."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.inference.arguments import padded
from rankdepth.inference.draws import as_one_chain, pooled
from rankdepth.models.depth import forms
from rankdepth.models.depth.draws import NoAgreement, draws_of
from rankdepth.models.depth.posterior import Curve, Mixture, pmf_quantiles, spoken
from rankdepth.results.base import coordinate, index_of

if TYPE_CHECKING:
    from rankdepth.models.depth.averaging import FittedEnd, FittedList
    from rankdepth.models.depth.plan import Plan

#: The names in `observed_data` of the fields of `Stages`.
PICK_FIELDS = {
    "item": "item",
    "low": "penalty",
    "width": "penalty_width",
    "remaining": "remaining",
    "ends_tie": "ends_tie",
}
FORM_COLUMNS = ("prior", "log_evidence", "log_evidence_se", "weight", "k")
_BY_LIST = "chain", "draw", "list"


@dataclass(frozen=True)
class EndPosterior:
    """One end of a result. Its sequences are by list."""

    #: The distribution of K, and what else is known without the draws.
    depth: xr.Dataset
    names: list[str]
    mixtures: list[Mixture]
    curves: list[Curve]
    #: By draw, the list that speaks for all.
    speaker: Ints
    #: By draw and list, how many picks lie in the head.
    head: Ints

    @property
    def above(self) -> int:
        """How many capped items lie above the first stage that was fitted."""
        return int(self.depth["k_above"])

    @property
    def last(self) -> int:
        """The deepest place at which the lists that speak can show agreement."""
        return self.above + max(self.mixtures[each].stages.last for each in np.unique(self.speaker))

    @property
    def fills_room(self) -> bool:
        """Whether the depth is at that limit, or too near it to tell."""
        return bool(self.depth["fills_room"].values[self.speaker].mean() >= 0.5)

    @property
    def k(self) -> int:
        """The posterior median of the depth."""
        return pmf_quantiles(self.depth["k_pmf"], 0.5)[0]

    @property
    def unrelated(self) -> list[str]:
        """The lists that agree with none of the others."""
        return list(compress(self.names, self.depth["agrees_with_none"].values))


def suffix_of(ends: Sequence[str], end: str) -> str:
    """What the names of an end's variables and groups end in. The leading end's have nothing."""
    return "" if end == ends[0] else f"_{end}"


def groups_of(
    plan: "Plan", ends: Sequence["FittedEnd"], size: tuple[int, int]
) -> dict[str, xr.Dataset]:
    """All the groups of a new result."""
    groups, posteriors, diverging = plan.ties.groups, [], np.zeros(size, bool)
    for end in ends:
        suffix = suffix_of([each.end for each in ends], end.end)
        by_list = plan.ties.depth(np.transpose([each.depth for each in end.lists]), end.end)
        k = spoken(end.speaker, by_list.T)
        posterior = _shared_variables(end, size) if plan.one_model else xr.Dataset()
        posterior = posterior.assign(
            k=(_BY_LIST[:2], k.reshape(size)), k_by_list=(_BY_LIST, by_list.reshape(*size, -1))
        )
        posteriors.append(posterior.rename({n: f"{n}{suffix}" for n in _own_names(posterior)}))
        groups[f"depth{suffix}"] = _depth_group(end, k, by_list).assign(
            k_above=int(plan.ties.capped(end.end).sum())
        )
        groups[f"curves{suffix}"] = curves_group(
            [each.mixture for each in end.lists],
            [each.curve for each in end.lists],
            end.speaker,
            np.transpose([each.depth for each in end.lists]),
            size,
        )
        for fitted in {id(each.of): each.of for each in end.lists}.values():
            mixture = next(each.mixture for each in end.lists if each.of is fitted)
            for i, each in enumerate(fitted.weighed):
                if each.chains:
                    lists = fitted.part.picks.names
                    own_groups = list(each.chains[:2])
                    if each.chains.diagnostics.independent:
                        own_groups = list(map(as_one_chain, own_groups))
                    add_chains(groups, end.end, lists, i, each.form.name, *own_groups)
                    own = each.chains.stats["diverging"].values.ravel()
                    drawn = mixture.form == i
                    diverging.reshape(-1)[drawn] |= own[mixture.form_draw[drawn]]
    labels = {"list": coordinate(each.name for each in ends[0].lists)}
    groups["posterior"] = xr.merge(posteriors, compat="override")
    groups["sample_stats"] = _sample_stats(plan, ends).assign(diverging=(_BY_LIST[:2], diverging))
    groups["observed_data"] = _observed([each.mixture.stages for end in ends for each in end.lists])
    own_labels = {"posterior", *(name for name in groups if name.startswith(("depth", "curves")))}
    groups |= {name: groups[name].assign_coords(labels) for name in own_labels}
    every = [w.chains for end in ends for each in end.lists for w in each.of.weighed if w.chains]
    if every and all(chains.diagnostics.independent for chains in every):
        return {name: as_one_chain(group) for name, group in groups.items()}
    return groups


def add_chains(
    groups: dict[str, xr.Dataset],
    end: str,
    lists: Sequence[str],
    index: int,
    name: str,
    variables: xr.Dataset,
    stats: xr.Dataset | None = None,
) -> None:
    """Give a form's chains a tree of their own. `index` is the form's number in the curves."""
    path = f"form_{sum('form' in group.attrs for group in groups.values())}"
    which = {"form": name, "index": index, "end": end, "lists": json.dumps(list(lists))}
    groups[path] = xr.Dataset(attrs=which)
    groups[f"{path}/posterior"] = variables
    if stats is not None:
        groups[f"{path}/sample_stats"] = stats


def curves_group(
    mixtures: Sequence[Mixture],
    curves: Sequence[Curve],
    speaker: Ints,
    head: Ints,
    size: tuple[int, int],
) -> xr.Dataset:
    """Each list's agreement on its own knots, the last of which repeats, and each draw's source."""
    n_knots = max(len(curve.stage) for curve in curves)
    agreement = [padded(curve.agreement.T, n_knots, fill=None).T for curve in curves]

    def by_list(values: Any) -> tuple[Any, Any]:
        return _BY_LIST, np.asarray(values, np.int32).reshape(*size, -1)

    return xr.Dataset(
        {
            "agreement": ((*_BY_LIST, "knot"), np.stack(agreement, 1).reshape(*size, -1, n_knots)),
            "stage": (("list", "knot"), [padded(c.stage, n_knots, fill=None) for c in curves]),
            "n_stages": ("list", [len(each.stages.low) for each in mixtures]),
            "reach": ("list", [each.stages.reach for each in mixtures]),
            "form": by_list(np.transpose([each.form for each in mixtures])),
            "form_draw": by_list(np.transpose([each.form_draw for each in mixtures])),
            "head": by_list(head),
            "speaker": (_BY_LIST[:2], speaker.reshape(size).astype(np.int32)),
        }
    )


def read_ends(tree: xr.DataTree, ends: Sequence[str]) -> dict[str, EndPosterior]:
    """The reverse of `groups_of`."""
    observed, first, found = tree.children["observed_data"].to_dataset(), 0, {}
    for end in ends:
        depth, curves = (
            tree.children[f"{name}{suffix_of(ends, end)}"].to_dataset()
            for name in ("depth", "curves")
        )
        names, mixtures, lines = list(index_of(depth["list"])), [], []
        for i, name in enumerate(names):
            own = curves.isel(list=i)
            rows, first = slice(first, first + int(own["n_stages"])), first + int(own["n_stages"])
            fields = {field: observed[kept].values[rows] for field, kept in PICK_FIELDS.items()}
            stages = Stages(**fields, reach=int(own["reach"]))
            form, form_draw = pooled(own["form"]), pooled(own["form_draw"])
            sampled = {
                int(node.attrs["index"]): draws_of(
                    node.children["posterior"].to_dataset(),
                    stages,
                    json.loads(node.attrs["lists"]).index(name),
                )
                for node in chains_of(tree, end, name)
            }
            none = NoAgreement(xr.Dataset(), stages)
            read = [sampled.get(index, none) for index in range(int(form.max()) + 1)]
            mixtures.append(Mixture(read, form, form_draw))
            stage = np.unique(own["stage"].values)
            lines.append(Curve(stage, pooled(own["agreement"])[:, : len(stage)]))
        speaker, head = pooled(curves["speaker"]), pooled(curves["head"])
        found[end] = EndPosterior(depth, names, mixtures, lines, speaker, head)
    return found


def chains_of(tree: xr.DataTree, end: str, name: str) -> list[xr.DataTree]:
    """The trees of the forms that were sampled for a list."""
    return [
        node
        for node in tree.children.values()
        if node.attrs.get("end") == end and name in json.loads(node.attrs["lists"])
    ]


def pmf_of(depth: Ints, size: int) -> Floats:
    """P(K = k) by list and k, from draws by draw and list."""
    return np.array([np.bincount(own, minlength=size) for own in depth.T]) / len(depth)


def in_head(pmf: Floats) -> Floats:
    """P(K ≥ k), from P(K = k) along the last axis."""
    return np.asarray(np.minimum(pmf[..., ::-1].cumsum(axis=-1)[..., ::-1], 1))


def _depth_group(end: "FittedEnd", k: Ints, by_list: Ints) -> xr.Dataset:
    size, lists = int(by_list.max()) + 1, end.lists
    none = np.array([each.no_agreement for each in lists])
    names = [*(each.form.name for each in lists[0].of.weighed), forms.NO_AGREEMENT]
    shown = len(names) - lists[0].of.weighed[0].form.alone
    table = np.array([_form_columns(each) for each in lists])[:, :, :shown]
    p_cliff = [each.of.p_cliff * np.mean(each.depth > 0) for each in lists]
    return xr.Dataset(
        {
            "k_pmf": ("k", pmf_of(k[:, None], size)[0]),
            "k_pmf_by_list": (("list", "k"), pmf_of(by_list, size)),
            "p_in_head": (
                ("list", "k"),
                in_head(pmf_of(np.transpose([each.depth for each in lists]), size)),
            ),
            "p_no_agreement": spoken(end.speaker, none).mean(),
            "p_no_agreement_by_list": ("list", none.mean(axis=1)),
            "p_cliff": np.mean(np.array(p_cliff)[end.speaker]),
            "fills_room": ("list", list(map(_fills_room, lists))),
            "agrees_with_none": ("list", [each.name in end.unrelated for each in lists]),
            "cut": ("list", [each.of.part.cut.places for each in lists]),
            **{f"by_form_{n}": (("list", "form"), table[:, i]) for i, n in enumerate(FORM_COLUMNS)},
        },
        {"k": np.arange(size), "form": coordinate(names[:shown])},
    )


def _fills_room(fitted: "FittedList") -> bool:
    """Whether the depth is at its limit, or so near that too few stages remain to tell."""
    low, median, high = np.quantile(fitted.depth, [0.05, 0.5, 0.95])
    room = fitted.mixture.stages.last
    return bool(median >= 0.8 * room and room - high <= 0.01 * room + high - low)


def _form_columns(fitted: "FittedList") -> list[Any]:
    weighed = fitted.of.weighed
    # Laplace's method, which has no error, only shows that a form has no chance.
    evidence = [w.evidence if np.isfinite(w.evidence.error) else (np.nan, np.nan) for w in weighed]
    return [
        forms.prior_weights([each.form for each in weighed]),
        *np.transpose([*evidence, (0, 0)]),
        forms.weights(weighed),
        [*(forms.typical_depth(each) for each in weighed), 0],
    ]


def _shared_variables(end: "FittedEnd", size: tuple[int, int]) -> xr.Dataset:
    """The one model's variables. Those that are not by list are each draw's speaker's."""
    parts = []
    for each in {id(each.of): each for each in end.lists}.values():
        data = each.mixture.forms[0].data
        within = each.mixture.form_draw[: size[1]]
        own = data.isel(draw=within).reset_coords(drop=True).drop_attrs()
        parts.append(own.drop_vars(["chain", "draw", "list"], errors="ignore"))
    if len(parts) == 1:
        return parts[0]
    joined, speaker = {}, xr.DataArray(end.speaker.reshape(size), dims=_BY_LIST[:2])
    for name, values in parts[0].items():
        every = [part[name] for part in parts]
        if all(x.shape == values.shape and x.coords.equals(values.coords) for x in every):
            stacked = xr.concat(every, "list")
            joined[name] = stacked if "list" in values.dims else stacked.isel(list=speaker)
    return xr.Dataset(joined).transpose("chain", "draw", ...)


def _own_names(posterior: xr.Dataset) -> list[str]:
    """An end's variables, and the dimensions whose lengths may differ from the other end's."""
    return [*map(str, posterior), *(d for d in ("curve_stage", "stage") if d in posterior.dims)]


def _sample_stats(plan: "Plan", ends: Sequence["FittedEnd"]) -> xr.Dataset:
    """Statistics such as the energy mean something only within one sampler's chains."""
    parts = {id(each.of): each.of for end in ends for each in end.lists}
    chains = next(iter(parts.values())).weighed[0].chains
    return chains.stats if chains and plan.one_model and len(parts) == 1 else xr.Dataset()


def _observed(lists: Sequence[Stages]) -> xr.Dataset:
    columns = {
        name: np.concatenate([getattr(stages, field) for stages in lists])
        for field, name in PICK_FIELDS.items()
    }
    columns["stage"] = np.concatenate([np.arange(1, len(stages.low) + 1) for stages in lists])
    return xr.Dataset({name: ("pick", values) for name, values in columns.items()})

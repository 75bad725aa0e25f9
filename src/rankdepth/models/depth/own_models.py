"""A depth model of the user's own: build it for each direction and end, and check it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError
from rankdepth.inference.compiling import density_of
from rankdepth.inference.density import Density, Effort, label_draws
from rankdepth.inference.evidence import Integral
from rankdepth.inference.fit import run_chains
from rankdepth.inference.user_models import UserModel, loaded, user_model
from rankdepth.models.depth.forms import Form, shape_fit
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.references import SETTING, DepthOptions, Setting
from rankdepth.models.depth.spec import SHAPES, TAILS, DepthSpec

#: The name of a model that is fitted alone.
ALONE = "own"


def own_functions(
    pymc_model: UserModel, extra_forms: Any, options: DepthOptions, rankings: Rankings, end: str
) -> dict[str, UserModel]:
    """The user's models by name, if they can serve this fit."""
    if extra_forms is not None and not isinstance(extra_forms, Mapping):
        raise InputError(f"extra_forms must map names to functions; got {extra_forms!r}.")
    if extra_forms and pymc_model is not None:
        raise InputError("A pymc_model is fitted alone. To weigh it, move it to extra_forms.")
    if extra_forms and rankings.names[2:]:
        raise InputError("extra_forms takes two lists. Choose them with select, or with --lists.")
    taken = [f"{shape} over {tail}" for shape, tail in product(SHAPES, TAILS)]
    given = dict(extra_forms or {}) if pymc_model is None else {ALONE: pymc_model}
    for name in given:
        if not isinstance(name, str) or not name.strip() or "/" in name or name in taken:
            raise InputError(f"A form needs a name of its own, with no slash; got {name!r}.")
        given[name] = loaded(given[name])
        if hasattr(given[name], "free_RVs") and (end == "both" or options.both_ways(rankings)):
            raise InputError(
                "A pm.Model is of one end and one reference. For both, give a function from the "
                "lists to a model."
            )
    return given


def own_forms(
    name: str,
    function: UserModel,
    rankings: Rankings,
    spec: DepthSpec,
    cut: int | None,
    floor: float | None,
    alone: bool,
) -> list[Form]:
    """The user's model of each of the spec's parts."""
    forms = []
    for i, part in enumerate(spec.parts):
        setting, swapped = (
            Setting(cut, floor, part.n_stages),
            rankings.select(*rankings.names[::-1]),
        )
        try:
            model = built(function, swapped if i else rankings, part, setting)
        except InputError:
            # A function takes the first list for the reference, unless it names one itself.
            if i or spec.many or part.names != rankings.names[:1]:
                raise
            model = built(function, swapped, part, setting)
        picks = getattr(getattr(model.named_vars.get("penalty"), "tag", None), "picks", None)
        if picks is None and (not alone or cut is not None):
            raise InputError(
                "To be weighed with other forms, or to keep the two ends apart, a model must "
                "observe its picks with rd.blocks.observe_picks."
            )
        if picks is None:
            named = model.named_vars.keys()
            own = replace(
                part, shape="fade" if "midpoint" in named else "cliff", floor=0.0,
                background=bool(named & {"background", "correlation"}), strays="stray" in named,
            )  # fmt: skip
            forms.append(Form(name, FromScratch(own, model), alone))  # type: ignore[arg-type]
            continue
        if model["penalty"].tag.own_correlation and not alone:
            raise InputError(
                f"The form {name!r} gives its own correlation, so its case of no head cannot be "
                'weighed. Set priors={"correlation": …} in rd.blocks.picks, or use pymc_model.'
            )
        picks = replace(picks, floor=float(model["floor"].get_value()))
        if floor not in (None, picks.floor):
            raise InputError(
                f"The model {name!r} has a floor of {picks.floor:g}, and the fit has {floor:g}. "
                "Give floor= to bayes_depth alone, and the model takes it from there."
            )
        forms.append(Form(name, shape_fit(picks, model), alone))
    return forms


def built(function: UserModel, lists: Rankings, spec: DepthSpec, setting: Setting) -> Any:
    """The user's model, if it has a depth and a curve, and is of these picks."""
    by_list, depth = ("list",) * spec.many, "k_by_list" if spec.many else "k"
    needs: list[dict[str, tuple[str, ...]]] = [
        {"k_log_pmf": ("list", "depth"), "midpoint": ("list",), depth: by_list},
        {"curve": ("list", "curve_stage"), "theta": (*by_list, "stage")},
    ]
    token = SETTING.set(setting)
    try:
        model = user_model(function, lists, needs, {"list": spec.names})
    finally:
        SETTING.reset(token)
    sizes = {"stage": spec.n_stages, "depth": spec.n_stages + 1}
    for dim in sizes.keys() & model.dim_lengths.keys():
        if (size := int(model.dim_lengths[dim].eval(mode="FAST_COMPILE"))) != sizes[dim]:
            raise InputError(f"The model's {dim!r} has length {size:,}, and needs {sizes[dim]:,}.")
    same = list(model.coords.get("list") or spec.names) == list(spec.names)
    if "k_offset" in model.named_vars:
        same &= np.array_equal(model.rvs_to_values[model["penalty"]].data, spec.joined("low"))
    if not same:
        raise InputError(
            "The pymc_model was built from other lists than those to be fitted, or with another "
            "reference or end."
        )
    return model


class FromScratch:
    """Stands for a `ShapeFit`, for a model that observes the picks in its own way."""

    def __init__(self, spec: DepthSpec, model: Any) -> None:
        self.spec, self.model = spec, model
        self.likeliest = np.zeros(len(spec.lists), np.int64)

    @cached_property
    def density(self) -> Density:
        """The compiled model."""
        return density_of(self.model)

    def evidence(self, rng: np.random.Generator) -> tuple[Integral, float]:
        """None, since nothing says that its likelihood is a probability of these picks."""
        return Integral(np.nan, np.nan), 0.0

    def sample(
        self, effort: Effort, rng: np.random.Generator, report: Callable[[float], None], rough: bool
    ) -> EndDraws:
        """The posterior, with K drawn if it was summed out."""
        points, stats = run_chains(self.density, [], effort, rng, report)
        parts, depths, pmf = [], [], np.zeros((len(self.spec.lists), self.spec.n_stages + 1))
        flat = points.reshape(-1, points.shape[-1])
        # `k_log_pmf` of all draws may not fit in memory.
        for some in np.array_split(flat, min(len(flat) * pmf.size // 1_000_000 + 1, len(flat))):
            parts.append(self.density.values(some))
            if (log_pmf := parts[-1].pop("k_log_pmf", None)) is not None:
                depths.append(draw_depths(log_pmf, rng))
                pmf += np.exp(log_pmf).sum(axis=0) / len(flat)
        arrays = {
            name: np.concatenate([p[name] for p in parts]).reshape(
                *points.shape[:2], *own.shape[1:]
            )
            for name, own in parts[0].items()
        }
        draws = label_draws(arrays, self.density.layout.dims, self.model.coords)
        fit = (
            EndDraws(draws, stats, np.vstack(depths), pmf, 0.0)
            if depths
            else EndDraws.of(self.spec, draws, stats)
        )
        self.likeliest = np.median(fit.depth, axis=0).astype(np.int64)
        return fit


def draw_depths(log_pmf: Floats, rng: np.random.Generator) -> Ints:
    """Draw K along the last axis."""
    cumulative = np.exp(log_pmf).cumsum(axis=-1)
    return (cumulative < rng.random((*log_pmf.shape[:-1], 1)) * cumulative[..., -1:]).sum(axis=-1)

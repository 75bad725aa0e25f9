"""What a result keeps of each form, and the table that it makes of that."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.models.depth.forms import Form, built_in_forms, prior_weights, rivals, weights
from rankdepth.models.depth.spec import DepthSpec
from rankdepth.results.base import coordinate

_COLUMNS = ("prior", "log_evidence", "log_evidence_se", "weight", "k")


def form_group(parts: Sequence[Sequence[Form]]) -> xr.Dataset:
    """The columns by direction and form. A form that was not weighed has no evidence, and no K."""
    table = np.full((len(_COLUMNS), len(parts), len(parts[0])), np.nan)
    for i, part in enumerate(parts):
        table[0, i], table[3, i] = prior_weights(part), weights(part)
        for form in rivals(part):
            table[[1, 2, 4], i, part.index(form)] = _findings(form)
    columns = {
        f"form_{n}": (("direction", "form"), x) for n, x in zip(_COLUMNS, table, strict=True)
    }
    return xr.Dataset(columns, {"form": coordinate(form.name for form in parts[0])})


def form_table(
    group: xr.Dataset, spec: DepthSpec, kinds: list[tuple[str, str]], directions: Sequence[int]
) -> pd.DataFrame:
    """The mean over these directions. Built-in forms that the fit passed over are weighed now."""
    parts = [built_in_forms(spec.parts[i], kinds) for i in directions]
    group = group.isel(direction=list(directions)) if "form" in group.dims else form_group(parts)
    tables = []
    for i, part in enumerate(parts):
        columns = {name: group[f"form_{name}"].values[i] for name in _COLUMNS}
        table = pd.DataFrame(
            columns, pd.Index(group["form"].values, object, name="form"), copy=True
        )
        for form in (each for each in part if np.isnan(table.at[each.name, "k"])):
            table.loc[form.name, ["log_evidence", "log_evidence_se", "k"]] = _findings(form)
        tables.append(table)
    return sum(tables[1:], tables[0]) / len(tables)


def _findings(form: Form) -> list[float]:
    return [form.log_evidence, form.error, float(np.median(form.depth))]

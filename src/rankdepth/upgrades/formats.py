"""Bring a saved tree up to the present format. An upgrade adds, and changes no variable."""

import json
from collections.abc import Mapping
from typing import Any

import xarray as xr

from rankdepth.findings import Note, Warn
from rankdepth.inference.draws import with_labels
from rankdepth.models.sensitivity.posterior import label_pairs
from rankdepth.results.storage import FORMAT_VERSION
from rankdepth.upgrades.depth import upgraded_depth

_DIRECTIONS = ("The side with the higher score wins.", "A grade above 0 counts in favour of")
#: For the methods paragraphs of fits whose model is gone.
_LEADERBOARD_MODELS = {
    "bayes_leaderboard": "Scaled scores were modelled with hierarchical effects of model and "
    "dataset, and Student's t residuals that included the variance between seeds. Any model whose "
    "scores moved with another's was modelled by its gaps to that one.",
    "bayes_question_leaderboard": "The models' shares correct were taken as jointly normal on the "
    "arcsine scale, with the covariance that their answers gave, under a hierarchical prior.",
}


def upgraded(tree: xr.DataTree) -> xr.DataTree:
    """The tree, and the results of any groups in it, in the present format."""
    version, kind = int(tree.attrs["format_version"]), tree.attrs["kind"]
    if version == FORMAT_VERSION:
        return tree
    results = {name: node for name, node in tree.children.items() if "kind" in node.attrs}
    groups = {n: node.to_dataset() for n, node in tree.children.items() if n not in results}
    attrs = {str(name): value for name, value in tree.attrs.items()}
    if kind == "bayes_depth":
        groups, attrs = upgraded_depth(groups, attrs)
    if kind == "bayes_sensitivity" and version == 1:
        groups["posterior"] = label_pairs(groups["posterior"])
    if kind in _LEADERBOARD_MODELS:
        attrs["model"] = json.dumps(_LEADERBOARD_MODELS[kind])
    if kind == "rater_progress":
        # Its plateau was that of the median.
        progress = groups["progress"]
        groups["progress"] = progress.assign(mean=progress["weighted_consistency"].median("order"))
    labelled = {n: group if n == "input" else with_labels(group) for n, group in groups.items()}
    attrs |= {"findings": _findings(attrs), "format_version": FORMAT_VERSION}
    root = xr.Dataset(attrs=attrs)
    new = xr.DataTree.from_dict({"/": root, **labelled})
    new.update({name: upgraded(node.copy(inherit=False)) for name, node in results.items()})
    return new


def _findings(attrs: Mapping[str, Any]) -> str:
    """Earlier formats kept notes and warnings as sentences."""
    notes, warnings = (json.loads(attrs.get(name, "[]")) for name in ("notes", "warnings"))
    found = [(Note.DIRECTION if x.startswith(_DIRECTIONS) else Note.EARLIER_NOTE)(x) for x in notes]
    return json.dumps([each.to_dict() for each in [*found, *map(Warn.EARLIER_WARNING, warnings)]])

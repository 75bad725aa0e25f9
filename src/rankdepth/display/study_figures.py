"""The figure of a simulation study."""

import warnings

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rankdepth.display.style import COLOURS, GREY, MARKERS, new_figure, plain


def study_figure(title: str, table: pd.DataFrame, quantity: str, level: float) -> Figure:
    """Error, bias and coverage by design and estimator, with two Monte Carlo errors each way."""
    labels = {
        "mae": "mean absolute error",
        "bias": "bias",
        "slope": "slope on the truth",
        "coverage": f"coverage of {level:.0%} intervals",
    }
    panels = [name for name in labels if name in table and table[name].notna().any()] or ["mean"]
    designs, estimators = (table.index.unique(name) for name in ("design", "estimator"))
    height = 2.2 + len(designs) * (0.2 + 0.1 * len(estimators))
    figure, axes = new_figure(title, (9.5, min(height, 30)), 1, len(panels), sharey=True)
    for each, name in zip(axes, panels, strict=True):
        for i, estimator in enumerate(estimators):
            own = table.xs(estimator, level="estimator").reindex(designs)
            place = np.arange(len(designs)) + 0.6 * ((i + 0.5) / len(estimators) - 0.5)
            each.errorbar(
                own[name],
                place,
                xerr=2 * own[f"{name}_mcse"].fillna(0),
                fmt=MARKERS[i % len(MARKERS)],
                color=COLOURS[i % len(COLOURS)],
                markersize=4,
                linewidth=1,
                label=plain(estimator),
            )
        measure = labels.get(name, "mean estimate")
        each.set_xlabel(measure if name == "coverage" else f"{measure} of {plain(quantity)}")
        each.axvline(
            {"coverage": level, "slope": 1}.get(name, 0), color=GREY, linestyle="--", linewidth=0.8
        )
        if name != "coverage" and table[name].abs().max() > 20:
            each.set_xscale("symlog", linthresh=1)
            each.xaxis.set_major_formatter("{x:g}")
    if panels[0] == "mae":
        axes[0].set_xlim(left=0)
    axes[0].set_yticks(range(len(designs)), [plain(design) for design in designs])
    axes[0].set_ylim(len(designs) - 0.5, -0.5)
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return figure


def calibration_figure(title: str, ranks: pd.DataFrame) -> Figure:
    """By quantity, how far the ECDF of the truth's ranks strays from uniform."""
    ranks = ranks.iloc[:, :12]
    columns = min(ranks.shape[1], 3)
    rows = -(-ranks.shape[1] // columns)
    figure, axes = new_figure(title, (2 + 2.6 * columns, 1 + 2.2 * rows), rows, columns)
    for each, (name, own) in zip(axes, ranks.items(), strict=False):
        with warnings.catch_warnings(action="ignore"):
            from arviz_stats.ecdf_utils import ecdf_pit

            at, ecdf, low, high = ecdf_pit(own.dropna().to_numpy(), 0.99, 1000)
        each.fill_between(at, low - at, high - at, color=COLOURS[0], alpha=0.2, step="post", lw=0)
        each.step(at, ecdf - at, where="post", color=COLOURS[0])
        each.set_title(plain(name), fontsize=9)
    for spare in axes[ranks.shape[1] :]:
        spare.remove()
    figure.supxlabel("rank of the truth among the draws, as a share", fontsize=10)
    figure.supylabel("ECDF less uniform, with a 99% band", fontsize=10)
    return figure

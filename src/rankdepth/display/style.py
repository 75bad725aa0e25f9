"""The look that all figures share."""

import textwrap
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from rankdepth.display.text import printable

# Okabe and Ito's colours, which survive colour-blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#666666"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, RED, SKY, "#000000")
MARKERS = "os^Dv<>"


def plain(label: Any, limit: int = 40) -> str:
    """A user's label as literal text of a length that fits."""
    text = printable(label)
    text = text if len(text) <= limit else f"{text[: limit - 12]}…{text[-11:]}"
    # matplotlib reads $…$ as mathematics, and hides legend entries that start with "_".
    return (f" {text}" if text.startswith("_") else text).replace("$", r"\$")


def new_figure(
    title: str, size: tuple[float, float], rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, list[Any]]:
    """A figure whose title states the finding, and its axes in a flat list."""
    figure, grid = plt.subplots(rows, columns, figsize=size, layout="constrained", **options)
    figure.suptitle(
        textwrap.fill(plain(title, 400), int(size[0] * 9.5)), fontsize=11, fontweight="bold"
    )
    axes = list(np.ravel(grid))
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(color="#e8e8e8", linewidth=0.6)
        each.set_axisbelow(True)
    return figure, axes


def mark_unsound(figure: Figure) -> Figure:
    """Put a warning above the title."""
    warning = "Do not trust this fit: it failed its convergence checks."
    title = figure.get_suptitle().removeprefix(f"{warning}\n")
    figure.suptitle(f"{warning}\n{title}", fontsize=11, fontweight="bold", color=RED)
    return figure


def label_points(axes: Any, x: Any, y: Any, labels: Any, limit: int = 25) -> None:
    """Label points in the order given, each on the side where it covers the fewest others.

    A label that would cover an earlier one is passed over.
    """
    axes.figure.draw_without_rendering()
    marked = [line.get_xydata() for line in axes.lines if line.get_linestyle() == "None"]
    points, taken = axes.transData.transform(np.vstack([np.empty((0, 2)), *marked])), list[Any]()
    for a, b, label in list(zip(x, y, labels, strict=True))[:limit]:
        notes = [
            axes.annotate(
                plain(label, 28), (a, b), (dx, dy), textcoords="offset points", fontsize=8,
                ha="left" if dx > 0 else "right", in_layout=False,
            )
            for dx, dy in ((6, 3), (-6, 3), (6, -10), (-6, -10))
        ]  # fmt: skip
        free = {
            note: box
            for note in notes
            if axes.bbox.x0 <= (box := note.get_window_extent()).x0
            and box.x1 <= axes.bbox.x1 + 10
            and not box.count_overlaps(taken)
        }
        covered = {note: box.padded(2).count_contains(points) for note, box in free.items()}
        best = min(covered, key=covered.__getitem__, default=None)
        for note in notes:
            if note is best:
                taken.append(free[note])
            else:
                note.remove()

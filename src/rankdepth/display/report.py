"""The HTML report: one file that needs no network."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from rankdepth.display import text
from rankdepth.errors import warn

_ROWS = 25
_NO_GLYPH = "Glyph .* missing|Matplotlib currently does not support"


class Image(NamedTuple):
    """A figure as base64 SVG, and its title."""

    svg: str
    description: str


class Section(NamedTuple):
    """One result's part of the page."""

    title: str
    tables: dict[str, pd.DataFrame]
    statement: str = ""
    details: str = ""
    methods: str = ""
    images: Sequence[Image] = ()


def render_figure(make: Callable[[], Figure], png: Path) -> Image:
    """Draw a figure to a PNG file, and for the page."""
    buffer = io.BytesIO()
    # The SVG keeps text as text, so the browser has a font even where matplotlib has none.
    with (
        warnings.catch_warnings(record=True) as caught,
        plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}),
    ):
        warnings.filterwarnings("always", _NO_GLYPH)
        figure = make()
        try:
            figure.savefig(png, dpi=150)
            figure.set_layout_engine("none")
            figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None})
        finally:
            plt.close(figure)
    boxes = [each for each in caught if re.match(_NO_GLYPH, str(each.message))]
    for each in (each for each in caught if each not in boxes):
        warnings.warn(each.message, stacklevel=2)
    if boxes:
        warn(["The PNG files show some labels as boxes, for lack of a font. See report.html."])
    return Image(
        base64.b64encode(buffer.getvalue()).decode(), figure.get_suptitle().replace("\n", " ")
    )


def render_report(
    title: str,
    sections: list[Section],
    *,
    notes: list[str],
    warnings: list[str],
    software: str,
    unfolded: Collection[str],
) -> str:
    """The page: the first section's finding, figure and methods, and the rest folded away."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rankdepth.display", "."),
        autoescape=True,
        finalize=text.printable,
    )
    environment.filters |= {
        "cells": lambda table: text.as_cells(table, _ROWS),
        "more_rows": lambda table: text.more_rows(table, _ROWS),
    }
    page = environment.get_template("report.html.jinja")
    return page.render(
        title=title,
        sections=sections,
        notes=notes,
        warnings=warnings,
        software=software,
        unfolded=unfolded,
    )

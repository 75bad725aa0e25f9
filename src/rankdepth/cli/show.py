"""`rankdepth show`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import rankdepth as rd
from rankdepth.cli import options as shared
from rankdepth.cli.output import plain_messages, present

#: The names that the analysis commands give their results, where the kind is not that name.
_NAMES = {
    "window_depth": "window",
    "bayes_depth": "bayes",
    "bradley_terry": "bayes",
    "rank_sensitivity": "bootstrap",
    "bayes_sensitivity": "bayes",
}


def show(
    file: Annotated[Path, Argument(metavar="RESULT.nc", help="A saved result.")],
    out: shared.Out = None,
    as_json: shared.Json = False,
) -> None:
    """Print a saved result, or write its report."""
    with plain_messages(out):
        from rankdepth.errors import warn

        result = rd.load(file)
        warn(result.warnings)
        facts = {"kind": result.kind} | (
            {"n_items": result.n_items} if hasattr(result, "n_items") else {}
        )
        name = (
            "comparison"
            if result.kind.endswith("comparison")
            else _NAMES.get(result.kind, result.kind)
        )
        present(result.title, {name: result}, facts, out, as_json)

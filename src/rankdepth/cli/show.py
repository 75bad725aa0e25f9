"""`rankdepth show`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import rankdepth as rd
from rankdepth.cli import options as shared
from rankdepth.cli.output import plain_messages, present


def show(
    file: Annotated[Path, Argument(metavar="RESULT.nc", help="A saved result.")],
    other: Annotated[
        Path | None, Argument(metavar="[OTHER.nc]", help="A second one, to compare with it.")
    ] = None,
    out: shared.Out = None,
    as_json: shared.Json = False,
) -> None:
    """Print a saved result or compare two, or write its report."""
    with plain_messages(out):
        from rankdepth.errors import warn

        result = rd.load(file)
        warn(result.warnings)
        result = result if other is None else rd.compare(result, rd.load(other))
        facts = {"kind": result.kind} | (
            {"n_items": result.n_items} if hasattr(result, "n_items") else {}
        )
        present(
            result.title,
            {result.short_name or result.kind: result},
            facts,
            out,
            as_json,
            inputs=[file, other],
        )

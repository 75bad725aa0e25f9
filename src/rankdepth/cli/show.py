"""`rankdepth show`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

import rankdepth as rd
from rankdepth.cli import options as shared
from rankdepth.cli.options import Flags
from rankdepth.cli.output import plain_messages, presenting


def show(
    context: Context,
    file: Annotated[Path, Argument(metavar="RESULT.nc", help="A saved result.")],
    other: Annotated[
        Path | None, Argument(metavar="[OTHER.nc]", help="A second one, to compare with it.")
    ] = None,
    out: shared.Out = None,
    details: shared.Details = False,
    as_json: shared.Json = False,
) -> None:
    """Print a saved result or compare two, or write its report."""
    flags = Flags(context, locals())
    with plain_messages(out):
        from rankdepth.errors import warn

        result = rd.load(file)
        warn(result.warnings)
        if other is not None:
            second = rd.load(other)
            warn(second.warnings)
            of_votes = {result.kind, second.kind} <= {"bradley_terry", "plackett_luce"}
            names = {"names": [str(file), str(other)]} if of_votes else {}
            result = rd.compare(result, second, **names)
        with presenting(result.title, flags, [file, other]) as output:
            output.facts = {"kind": result.kind}
            if hasattr(result, "n_items"):
                output.facts["n_items"] = result.n_items
            output.add(result.short_name or result.kind, result)

"""`rankdepth data`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import rankdepth as rd
from rankdepth.cli.output import plain_messages


def data(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="The file. With none, all are listed.")
    ] = None,
) -> None:
    """Put a public data set in the current folder."""
    with plain_messages(None):
        from rankdepth.files import staged

        if name is None:
            for each, source in rd.datasets.SOURCES.items():
                how = "" if source.folder or each in rd.datasets.DERIVED else " (no download)"
                print(f"{each}{how}: {source.credit}")
            return
        credit, derive = rd.datasets.credit(name), rd.datasets.DERIVED.get(name)
        content = derive().to_csv().encode() if derive else rd.datasets.fetch(name).read_bytes()
        if Path(name).exists() and not (
            Path(name).is_file() and Path(name).read_bytes() == content
        ):
            raise rd.InputError(f"{name} is here already, with other content. Move it first.")
        with staged(Path()) as scratch:
            (scratch / name).write_bytes(content)
        print(f"Wrote {name}. {credit}")

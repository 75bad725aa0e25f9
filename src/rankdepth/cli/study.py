"""`rankdepth study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

import rankdepth as rd
from rankdepth.cli import options as shared
from rankdepth.cli.options import Flags, flag, switch
from rankdepth.cli.output import plain_messages, presenting

_OPTIONS = ("replicates", "workers", "client", "retry_failed", "random_seed", "progressbar")


def study(
    context: Context,
    spec: Annotated[Path, Argument(metavar="SPEC.toml", help="The designs and the estimators.")],
    replicates: Annotated[
        int | None, flag("Data sets per design, in place of the file's number.")
    ] = None,
    folder: Annotated[
        Path | None,
        flag("Where finished replicates are kept. By default in --out, or beside the file.", "DIR"),
    ] = None,
    workers: Annotated[int | None, flag("Local processes. By default one per core.")] = None,
    client: Annotated[str | None, flag("A Dask scheduler to run on.", "ADDRESS")] = None,
    retry_failed: Annotated[
        bool, switch("--retry-failed", "Run the failed replicates again.")
    ] = False,
    random_seed: Annotated[int | None, flag("The seed, in place of the file's.")] = None,
    progressbar: shared.Progressbar = True,
    out: shared.Out = None,
    details: shared.Details = False,
    as_json: shared.Json = False,
) -> None:
    """Run a simulation study. Run it again to resume."""
    flags = Flags(context, locals())
    with plain_messages(out):
        if client:
            flags.refuse(["workers"], "with --client")
        kept = folder or (out / "replicates" if out else spec.parent / f"{spec.stem}.replicates")
        result = rd.run_study(spec, folder=kept, **flags.take(*_OPTIONS))
        with presenting("Simulation study", flags) as output:
            output.facts = {"folder": str(kept)}
            output.add("study", result)

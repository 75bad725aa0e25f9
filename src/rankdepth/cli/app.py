"""The `rankdepth` command."""

import atexit
import gc
import io
import sys
from importlib import metadata
from typing import Annotated

import typer

from rankdepth.cli.command import Command
from rankdepth.cli.data import data
from rankdepth.cli.depth import depth
from rankdepth.cli.leaderboard import leaderboard
from rankdepth.cli.rate import rate
from rankdepth.cli.replicate import replicate
from rankdepth.cli.sensitivity import sensitivity
from rankdepth.cli.show import show
from rankdepth.cli.study import study

app = typer.Typer(
    name="rankdepth",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (depth, replicate, rate, leaderboard, sensitivity, study, show, data):
    app.command(cls=Command)(command)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Inference on rankings: how deep lists agree, how items rank, whether a leaderboard holds."""
    if version:
        print(f"rankdepth {metadata.version('rankdepth')}")
        raise typer.Exit


def main() -> None:
    """Run the command line."""
    # Importing and compiling make millions of objects, which need no scan, least of all at exit.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="rankdepth")

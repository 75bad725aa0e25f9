"""The flags that several commands share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option


def flag(text: str, metavar: str | None = None) -> Any:
    """An option whose default goes without saying."""
    return Option(help=text, metavar=metavar, show_default=False)


def switch(name: str, text: str) -> Any:
    """An option that is off unless given."""
    return Option(name, help=text)


def given(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Those of a command's parameters that have a value, as keywords for the library."""
    return {name: values[name] for name in names if values[name] is not None}


FILE = ("sep", "header", "skip", "decimal", "encoding", "sheet", "where", "ignore")
Sep = Annotated[str | None, flag("The separator: a character, tab, space, or none.")]
Header = Annotated[
    bool | None,
    Option(
        "--header/--no-header", help="Whether the first row names the columns.", show_default=False
    ),
]
Skip = Annotated[int | None, flag("Lines to pass over above the table.")]
Decimal = Annotated[str | None, flag("The decimal mark: . or ,")]
Encoding = Annotated[str | None, flag("The text's encoding, if not UTF-8.")]
Sheet = Annotated[str | None, flag("The sheet of an Excel workbook.")]
Where = Annotated[list[str] | None, flag("Keep only such rows. Repeatable.", "COL=VALUE")]
Ignore = Annotated[list[str] | None, flag("A column to pass over. Repeatable.", "COL")]

SAMPLING = (
    "priors", "pymc_model", "draws", "tune", "chains", "target_accept", "random_seed",
    "progressbar",
)  # fmt: skip
PymcModel = Annotated[
    str | None, flag("Your own model: a function from the data to a pm.Model.", "FILE.py:NAME")
]
Priors = Annotated[Path | None, flag("A TOML file that overrides priors.", "FILE")]
Draws = Annotated[
    int | None, flag("Draws per chain. By default 1000, and more if the checks fail.")
]
Tune = Annotated[int | None, flag("Tuning steps per chain.")]
Chains = Annotated[int, Option(help="The number of chains.")]
TargetAccept = Annotated[float | None, flag("Nearer 1 takes smaller steps.")]
RandomSeed = Annotated[int, Option(help="The seed of everything random.")]
Progressbar = Annotated[bool, Option(help="Show progress on standard error.")]

Out = Annotated[Path | None, flag("Write netCDF, CSV, figures and an HTML report here.", "DIR")]
Json = Annotated[bool, switch("--json", "Print only JSON on standard output.")]

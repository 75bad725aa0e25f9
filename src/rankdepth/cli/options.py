"""The flags that several commands share."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

import rankdepth as rd

#: These hold for any run.
_ALWAYS = ("method", "random_seed", "progressbar", "out", "details", "as_json")


def flag(text: str, metavar: str | None = None) -> Any:
    """An option whose default goes without saying."""
    return Option(help=text, metavar=metavar, show_default=False)


def either(names: str, text: str) -> Any:
    """Two opposite options. With neither, the library chooses."""
    return Option(names, help=text, show_default=False)


def switch(name: str, text: str) -> Any:
    """An option that is off unless given."""
    return Option(name, help=text)


class Flags:
    """The flags that the user gave. Each must be taken for some call, or the command refuses it.

    A flag that was not given is never passed on, so the defaults are the library's.
    """

    def __init__(self, context: Context, values: Mapping[str, Any]) -> None:
        self._values, self._taken = dict(values), set(_ALWAYS)
        self._given = {
            str(each.name): "/".join([*each.opts, *each.secondary_opts])
            for each in context.command.params
            if each.param_type_name == "option"
            and getattr(context.get_parameter_source(str(each.name)), "name", "") == "COMMANDLINE"
        }

    def __contains__(self, name: str) -> bool:
        return name in self._given

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def take(self, *names: str) -> dict[str, Any]:
        """Those of these that were given, as keywords for the library."""
        self._taken.update(names)
        return {name: self._values[name] for name in names if name in self._given}

    def refuse(self, names: Iterable[str], when: str) -> None:
        """Stop if one of these was given."""
        for name in (name for name in names if name in self._given):
            raise rd.InputError(f"{self._given[name]} does nothing {when}. Leave it out.")

    def refuse_rest(self, when: str) -> None:
        """Stop if a flag was given that nothing has taken."""
        self.refuse([name for name in self._given if name not in self._taken], when)


def split(values: list[str]) -> list[str]:
    """The values of a flag that takes them repeated, or once and joined by commas."""
    return values[0].split(",") if len(values) == 1 else values


def as_number(text: str) -> Any:
    """A number where the text is one. The library knows what other words it takes."""
    with suppress(ValueError):
        return int(text) if text.isdecimal() else float(text)
    return text


FILE = ("sep", "header", "skip", "decimal", "encoding", "sheet", "where", "ignore")
Sep = Annotated[str | None, flag("The separator: a character, tab, space, or none.", "SEP")]
Header = Annotated[
    bool | None, either("--header/--no-header", "Whether the first row names the columns.")
]
Skip = Annotated[int | None, flag("Lines to pass over above the table.")]
Decimal = Annotated[str | None, flag("The decimal mark: . or ,", "MARK")]
Encoding = Annotated[str | None, flag("The text's encoding, if not UTF-8.", "NAME")]
Sheet = Annotated[str | None, flag("The sheet of an Excel workbook.", "NAME")]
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
Draws = Annotated[int | None, flag("Draws per chain. By default as many as the checks need.")]
Tune = Annotated[int | None, flag("Tuning steps per chain.")]
Chains = Annotated[int, Option(help="The number of chains.")]
TargetAccept = Annotated[float | None, flag("Nearer 1 takes smaller steps.")]
RandomSeed = Annotated[int, Option(help="The seed of everything random.")]
Progressbar = Annotated[bool, Option(help="Show progress on standard error.")]

Out = Annotated[Path | None, flag("Write netCDF, CSV, figures and an HTML report here.", "DIR")]
Details = Annotated[bool, switch("--details", "Print the other methods and the checks too.")]
Json = Annotated[bool, switch("--json", "Print only JSON on standard output.")]

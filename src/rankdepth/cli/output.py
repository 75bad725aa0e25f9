"""What every command prints and writes, and how it fails."""

import json
import re
import shutil
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

    from rankdepth.results.base import Result

_ROWS, _GROUPS = 20, 60


@contextmanager
def plain_messages(out: Path | None) -> Iterator[None]:
    """Turn warnings and errors into lines on standard error. Bad input exits with 2."""
    from rankdepth.errors import InputError, RankdepthWarning
    from rankdepth.findings import Question

    said: set[str] = set()

    def say(message: Any, *_: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            _complain(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", RankdepthWarning)
        warnings.showwarning = say  # type: ignore[assignment]
        try:
            if out and not (taken := next(p for p in (out, *out.parents) if p.exists())).is_dir():
                raise InputError(f"Cannot write to {out}: {taken} is a file, and not a folder.")
            yield
        except InputError as error:
            asked = isinstance(error, Question) and error.finding.command_text
            _complain(f"Error: {asked or error}")
            raise typer.Exit(2) from None
        except MemoryError:
            _complain("Error: out of memory. Use fewer draws, or a smaller input.")
            raise typer.Exit(2) from None
        except KeyboardInterrupt:
            _complain("Interrupted. No result was left half-written.")
            raise typer.Exit(130) from None


def leading(call: Callable[[], Any], other: str | None) -> Any:
    """The result that gives the answer. Past its limit, no `other` method takes its place."""
    from rankdepth.errors import LimitError

    try:
        return call()
    except LimitError as error:
        instead = f" For the classical answer alone, use --method {other}." if other else ""
        raise LimitError(f"{error}{instead}") from None


def beside(name: str, call: Callable[[], Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """A second method's result by name. Past its limit it is left out, unless it has `options`."""
    from rankdepth.errors import LimitError, warn

    try:
        return {name: call()}
    except LimitError as error:
        if options.keys() - {"random_seed", "progressbar"}:
            raise
        warn([f"The method {name!r} was left out. {error}"])
        return {}


def present(
    title: str,
    results: Mapping[str, "Result"],
    facts: Mapping[str, Any],
    out: Path | None,
    as_json: bool,
    tables: Mapping[str, "pd.DataFrame"] | None = None,
    *,
    inputs: Iterable[Any] = (),
) -> None:
    """Print the answers, the first result's table and how the input was read; write `out`."""
    from rankdepth.display import text

    lead, tables = next(iter(results.values())), tables or {}
    notes = list(dict.fromkeys(note for result in results.values() for note in result.notes))
    notes += [note for table in tables.values() for note in table.attrs.get("notes", ())]
    try:
        if not as_json:
            _print_text(results, tables, notes)
    finally:
        # The files are wanted even when the reader of the output has gone, as `head` does.
        if out:
            import matplotlib

            from rankdepth.results.report import write_report

            matplotlib.use("agg")
            kept = [each for each in inputs if each]
            _complain(f"Wrote {write_report(results, out, title=title, tables=tables, keep=kept)}")
    if as_json:
        doubts = list(
            dict.fromkeys(doubt for result in results.values() for doubt in result.warnings)
        )
        whole = {
            "answer": " ".join(filter(None, [lead.answer, lead.failure, lead.direction])),
            **facts,
            **{name: result.to_dict() for name, result in results.items()},
        }
        print(
            json.dumps(
                text.jsonable(whole | {**tables, "notes": notes, "warnings": doubts}), indent=2
            )
        )


def _print_text(
    results: Mapping[str, "Result"], tables: Mapping[str, "pd.DataFrame"], notes: list[str]
) -> None:
    from rankdepth.display import text

    lead = next(iter(results.values()))
    heed = ["Read the warnings before you use this."] * bool(lead.warnings)
    said = lead.statement
    print(_wrap(" ".join([said, *heed])), end="\n\n")
    for result in list(results.values())[1:]:
        new = [each for each in re.split(r"(?<=\.) ", result.answer) if each not in said]
        print(_wrap(f"{result.heading}: {' '.join(new) or 'The same.'}"), end="\n\n")
    shown = {"": lead.summary(), **lead.printed_tables(), **tables}
    shown |= results["plan"].printed_tables() if "plan" in results else {}
    if results.get("window", lead) is not lead and len(results["window"].summary()) > 1:
        shown["The stopping rule, by pair"] = results["window"].summary()
    for name, table in shown.items():
        rows = _GROUPS if "group" in table.index.names else _ROWS
        parts = [
            name and f"{name}:",
            text.as_lines(table, rows),
            text.more_rows(table, rows),
        ]
        print("\n".join(filter(None, parts)), end="\n\n")
    for result in (each for each in results.values() if each.diagnostics):
        whose = f"{result.heading}, which gave a later answer above: " * (result is not lead)
        print(_wrap(whose + text.describe_checks(result.diagnostics)))
    heading = ["How the input was read:"] if notes else []
    print(*heading, *(_wrap(note, "  ") for note in notes), sep="\n", flush=True)


def _wrap(line: str, indent: str = "") -> str:
    from rankdepth.display.text import printable

    if not sys.stdout.isatty():
        return indent + printable(line)
    width = min(shutil.get_terminal_size().columns, 100)
    return textwrap.fill(
        printable(line),
        width,
        initial_indent=indent,
        subsequent_indent=indent * 2,
        break_on_hyphens=False,
    )


def _complain(line: str) -> None:
    from rankdepth.display.text import printable

    print(printable(line), file=sys.stderr)

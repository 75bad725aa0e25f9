"""What every command prints and writes, and how it fails."""

import errno
import json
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

    from rankdepth.cli.options import Flags
    from rankdepth.findings import Finding
    from rankdepth.results.base import Result

#: A table with a row for each group is printed this far.
_GROUP_ROWS = 60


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
            _complain("Interrupted. No file was left half-written.")
            raise typer.Exit(130) from None


def leading(call: Callable[[], Any], other: str | None) -> Any:
    """The result that gives the answer. Past its limit, no `other` method takes its place."""
    from rankdepth.errors import LimitError

    try:
        return call()
    except LimitError as error:
        instead = f" For the classical answer alone, use --method {other}." if other else ""
        raise LimitError(f"{error}{instead}") from None


def beside(name: str, call: Callable[[], Any], options: Mapping[str, Any]) -> Any:
    """A second method's result. Past its limit it is None, unless it was given `options`."""
    from rankdepth.errors import LimitError, warn

    try:
        return call()
    except LimitError as error:
        if options.keys() - {"random_seed", "progressbar"}:
            raise
        warn([f"The method {name!r} was left out. {error}"])
        return None


@contextmanager
def presenting(title: str, flags: "Flags", inputs: Iterable[Any] = ()) -> Iterator["Output"]:
    """A command's output. If the run stops early, what is ready is still printed and saved."""
    output = Output(title, flags, inputs)
    try:
        yield output
    finally:
        output.finish()
    if flags["as_json"]:
        print(output.as_json())


class Output:
    """Prints and saves each result as it comes. The first is the finding."""

    def __init__(self, title: str, flags: "Flags", inputs: Iterable[Any]) -> None:
        self._out, self._details, self._silent = flags["out"], flags["details"], flags["as_json"]
        #: Whether anyone will see the results that the short text leaves out.
        self.wants_all = bool(self._out or self._details or flags["as_json"])
        #: What the JSON says beside the results.
        self.facts: dict[str, Any] = {}
        self._results: dict[str, Result] = {}
        self._tables: dict[str, pd.DataFrame] = {}
        self._printed: set[str] = set()
        self._line = ""
        self._table_is_due = self._reader_gone = False
        if self._out:
            import matplotlib

            from rankdepth.results.folder import Folder
            from rankdepth.results.report import Report

            matplotlib.use("agg")
            self._report = Report(Folder(self._out, filter(None, inputs)), title)

    def add(self, name: str, result: "Result", *, asked: bool = False) -> None:
        """Take a result. After the first, the short text has only those that a flag `asked` for."""
        if not self._results:
            heed = " Read the warnings before you use this." if result.warnings else ""
            self._say(result.statement + heed)
            self._table_is_due = True
            self._printed.add(name)
        elif asked:
            self._print_due_table()
            self._say(result.statement)
            self.print_tables(result.printed_tables())
            self._printed.add(name)
        self._results[name] = result
        if self._out:
            self._report.add(name, result, unfolded=asked)

    def set_beside(self, line: str) -> None:
        """Print the one line on the classical answer, which stands under the finding."""
        self._line = line
        self._say(line)
        self._print_due_table()

    def add_tables(self, tables: Mapping[str, "pd.DataFrame"], *, asked: bool = False) -> None:
        """Take tables that belong to no result."""
        if asked:
            self.print_tables(tables)
            self._printed.update(tables)
        self._tables |= tables
        if self._out and tables:
            self._report.add_tables(tables, unfolded=asked)

    def print_tables(self, tables: Mapping[str, "pd.DataFrame"]) -> None:
        """Print the first rows of each, under its heading."""
        from rankdepth.display import text

        self._print_due_table()
        for name, table in ({} if self._silent else tables).items():
            rows = _GROUP_ROWS if "group" in table.index.names else text.PRINTED_ROWS
            parts = [name and f"{name}:", text.as_lines(table, rows), text.more_rows(table, rows)]
            self._write("\n".join(filter(None, parts)) + "\n")

    def finish(self) -> None:
        """Print what is still due, any details, and how the input was read."""
        if self._results and not self._silent:
            self._print_due_table()
            if self._details:
                self._print_details()
            if notes := self._notes(of_the_fit=self._details):
                lines = (_wrap(each.command_text, "  ") for each in notes)
                self._write("\n".join(["How the input was read:", *lines]))
            if not self.wants_all:
                self._write("\nFor more, add --details or --out DIR.")
        if self._out and (page := self._report.page):
            _complain(f"Wrote {page}")
        elif self._out and (saved := self._report.saved):
            _complain(f"Saved {saved[0]}. `rankdepth show` with --out writes its report.")
        if self._reader_gone:
            raise BrokenPipeError(errno.EPIPE, "The reader of the output has gone.")

    def as_json(self) -> str:
        """All results as one object."""
        from rankdepth.display import text

        lead, results = self._lead, self._results.values()
        whole = {
            "answer": text.paragraph(lead.answer, lead.failure, lead.direction),
            **self.facts,
            **{name: result.to_dict() for name, result in self._results.items()},
            **self._tables,
            "notes": [each.text for each in self._notes(of_the_fit=True)],
            "warnings": list(dict.fromkeys(doubt for each in results for doubt in each.warnings)),
        }
        return json.dumps(text.jsonable(whole), indent=2)

    @property
    def _lead(self) -> "Result":
        return next(iter(self._results.values()))

    def _notes(self, of_the_fit: bool) -> list["Finding"]:
        from rankdepth.findings import OF_A_FIT, Note

        found = [each for result in self._results.values() for each in result._recorded]
        for table in self._tables.values():
            found += map(Note.FILE, table.attrs.get("notes", ()))
        notes = (x for x in found if x.level == "note" and (of_the_fit or x.code not in OF_A_FIT))
        return list({each.text: each for each in notes}.values())

    def _print_details(self) -> None:
        from rankdepth.display import text

        for name, result in self._results.items():
            new = name not in self._printed
            unsaid = new and result.answer not in self._line
            said = result.statement_beside(self._lead) if unsaid else ""
            checks = text.describe_checks(result.diagnostics) if result.diagnostics else ""
            if words := text.paragraph(said, result.details, checks):
                self._write(_wrap(f"{result.heading}: {words}") + "\n")
            if new:
                self.print_tables(result.printed_tables())
        self.print_tables({n: x for n, x in self._tables.items() if n not in self._printed})

    def _print_due_table(self) -> None:
        if self._table_is_due:
            self._table_is_due = False
            self.print_tables(self._lead.printed_tables())

    def _say(self, words: str) -> None:
        if not self._silent:
            self._write(_wrap(words) + "\n")

    def _write(self, lines: str) -> None:
        try:
            print(lines, flush=True)
        except BrokenPipeError:
            # The files are wanted even when the reader has gone, as `head` does.
            if not self._out:
                raise
            self._reader_gone = True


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

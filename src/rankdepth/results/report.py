"""Write results to a folder: netCDF, CSV, figures and one HTML report."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from rankdepth.display import text
from rankdepth.errors import InputError, check_kind
from rankdepth.results.base import Result
from rankdepth.results.folder import PAGE, Folder
from rankdepth.results.netcdf import to_netcdf

if TYPE_CHECKING:
    from rankdepth.display.report import Section

_FURTHER = "Further tables"


class Report:
    """A report that grows. After each step its folder is a whole report of the results so far."""

    def __init__(self, folder: Folder, title: str | None) -> None:
        self._folder, self._title = folder, title
        self._results: list[Result] = []
        self._sections: list[Section] = []
        self._tables: dict[str, pd.DataFrame] = {}
        #: The titles of the sections that the page shows open.
        self._unfolded: set[str] = set()
        #: The results' files and the page, once they are in the folder.
        self.saved: list[Path] = []
        self.page: Path | None = None

    def add(self, name: str, result: Result, *, unfolded: bool = False) -> None:
        """Save a result at once, and then write its tables, its figures and the page."""
        tables = _named_tables(name, result)
        names = [f"{label}.csv" for label in tables]
        names += [f"{name}_{label}.png" for label in result.figures()]
        with self._folder.batch(later=[*names, PAGE]) as scratch:
            (scratch / f"{name}.nc").write_bytes(to_netcdf(result.data))
        self.saved.append(self._folder.path / f"{name}.nc")
        if unfolded:
            self._unfolded.add(result.heading)
        with self._folder.batch() as scratch:
            self._write_section(scratch, name, result, tables)
            self._write_page(scratch)
        self.page = self._folder.path / PAGE

    def add_tables(self, tables: Mapping[str, pd.DataFrame], *, unfolded: bool = False) -> None:
        """Write tables that belong to no result."""
        if unfolded:
            self._unfolded.add(_FURTHER)
        with self._folder.batch() as scratch:
            self._write_further(scratch, tables)
            self._write_page(scratch)

    def add_all(self, results: Mapping[str, Result], tables: Mapping[str, pd.DataFrame]) -> None:
        """Write everything in one step."""
        with self._folder.batch() as scratch:
            for name, result in results.items():
                (scratch / f"{name}.nc").write_bytes(to_netcdf(result.data))
                self._write_section(scratch, name, result, _named_tables(name, result))
            self._write_further(scratch, tables)
            self._write_page(scratch)

    def _write_section(
        self, scratch: Path, name: str, result: Result, tables: dict[str, pd.DataFrame]
    ) -> None:
        from rankdepth.display.report import Section, render_figure

        for label, content in result.files().items():
            (scratch / f"{name}_{label}").write_bytes(content)
        _write_csv(scratch, tables)
        images = [
            render_figure(make, scratch / f"{name}_{label}.png")
            for label, make in result.figures().items()
        ]
        self._results.append(result)
        said = result.statement_beside(self._results[0])
        words = said, result.details, result.methods
        self._sections.append(Section(result.heading, tables, *words, images))

    def _write_further(self, scratch: Path, tables: Mapping[str, pd.DataFrame]) -> None:
        _write_csv(scratch, tables)
        self._tables |= tables

    def _write_page(self, scratch: Path) -> None:
        from rankdepth.display.report import Section, render_report

        results, lead = self._results, self._results[0]
        further = [Section(_FURTHER, self._tables)] if self._tables else []
        versions = ", ".join(f"{name} {version}" for name, version in lead.versions.items())
        software = f"Software: {versions}."
        seeds = [str(r.settings["random_seed"]) for r in results if "random_seed" in r.settings]
        if seeds:
            software += f" Random seed: {', '.join(dict.fromkeys(seeds))}."
        page = render_report(
            self._title or lead.title,
            self._sections + further,
            notes=list(dict.fromkeys(note for result in results for note in result.notes)),
            warnings=list(dict.fromkeys(doubt for result in results for doubt in result.warnings)),
            software=software,
            unfolded=self._unfolded,
        )
        (scratch / PAGE).write_text(page, encoding="utf-8")


def write_report(
    results: Mapping[str, Result],
    folder: str | os.PathLike[str],
    *,
    title: str | None = None,
    tables: Mapping[str, pd.DataFrame] | None = None,
    keep: Iterable[str | os.PathLike[str]] = (),
) -> Path:
    """Write results as tables, figures and netCDF files, with one page that shows them.

    Files appear only once all of them have been written. The files of an earlier report in the
    folder are replaced or removed, and no other file is.

    Parameters
    ----------
    results : mapping of Result
        Each result under the name for its files. The page leads with the first.
    folder : path
        Where to write.
    title : str, optional
        The page's title.
    tables : mapping of DataFrame, optional
        Further tables to include.
    keep : iterable of path
        Files that must not be replaced, such as the inputs.

    Returns
    -------
    pathlib.Path
        The path of `report.html`.

    Examples
    --------
    >>> import tempfile
    >>> import rankdepth as rd
    >>> votes = rd.simulate.survey(5, random_seed=1).data
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rd.write_report({"elo": rd.elo(votes)}, folder).name
    'report.html'
    """
    if not isinstance(results, Mapping) or not results:
        raise InputError('Give results by name, such as {"bayes": bayes, "window": window}.')
    for name in [*results, *(tables or {})]:
        if not re.fullmatch(r"[\w-]+", str(name)):
            raise InputError(
                f"{name!r} becomes a file's name, so it can hold only letters, digits, - and _."
            )
    for result in results.values():
        check_kind(result, Result, "the result of an analysis")
    Report(Folder(folder, keep), title).add_all(results, tables or {})
    return Path(folder) / PAGE


def _named_tables(name: str, result: Result) -> dict[str, pd.DataFrame]:
    return {f"{name}_{label}": table for label, table in result.tables().items()}


def _write_csv(scratch: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    for label, table in tables.items():
        (scratch / f"{label}.csv").write_bytes(text.as_csv(table))

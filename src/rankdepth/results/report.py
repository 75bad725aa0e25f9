"""Write results to a folder: netCDF, CSV, figures and one HTML report."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from rankdepth.display import text
from rankdepth.errors import InputError, check_kind
from rankdepth.files import owned
from rankdepth.results.base import Result
from rankdepth.results.storage import netcdf_files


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
    from rankdepth.display.report import Section, render_figure, render_report

    if not isinstance(results, Mapping) or not results:
        raise InputError('Give results by name, such as {"bayes": bayes, "window": window}.')
    for name in [*results, *(tables or {})]:
        if not re.fullmatch(r"[\w-]+", str(name)):
            raise InputError(
                f"{name!r} becomes a file's name, so it can hold only letters, digits, - and _."
            )
    for result in results.values():
        check_kind(result, Result, "the result of an analysis")
    trees, sections = {name: result.data for name, result in results.items()}, []
    with owned(Path(folder), keep) as scratch, netcdf_files(trees) as saved:
        for name, result in results.items():
            for label, content in result.files().items():
                (scratch / f"{name}_{label}").write_bytes(content)
            images = [
                render_figure(make, scratch / f"{name}_{label}.png")
                for label, make in result.figures().items()
            ]
            own = {f"{name}_{label}": table for label, table in result.tables().items()}
            checks = text.describe_checks(result.diagnostics) if result.diagnostics else ""
            parts = result.heading, result.statement, images, own, checks
            sections.append(Section(*parts, result.shown_first))
        for name, content in saved:
            (scratch / f"{name}.nc").write_bytes(content)
        if tables:
            sections.append(Section("Further tables", "", [], dict(tables), ""))
        for section in sections:
            for label, table in section.tables.items():
                (scratch / f"{label}.csv").write_bytes(text.as_csv(table))
        each, lead = list(results.values()), next(iter(results.values()))
        seeds = dict.fromkeys(
            str(r.settings["random_seed"]) for r in each if "random_seed" in r.settings
        )
        versions = ", ".join(f"{name} {version}" for name, version in lead.versions.items())
        software = f"Software: {versions}." + f" Random seed: {', '.join(seeds)}." * bool(seeds)
        page = render_report(
            title or lead.title,
            sections,
            notes=list(dict.fromkeys(note for result in each for note in result.notes)),
            warnings=list(dict.fromkeys(doubt for result in each for doubt in result.warnings)),
            methods=" ".join(
                [*dict.fromkeys(result.methods for result in each if result.methods), software]
            ),
        )
        (scratch / "report.html").write_text(page, encoding="utf-8")
    return Path(folder) / "report.html"

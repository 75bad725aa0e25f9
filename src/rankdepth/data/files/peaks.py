"""Read peak files as rankings of places in a genome, and write such places as BED."""

import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Unpack

import numpy as np
import pandas as pd

from rankdepth.data.alignment import Column
from rankdepth.data.files.cells import as_labels, read_finite
from rankdepth.data.files.guesses import Guess
from rankdepth.data.files.tables import BED, FileOptions, FilePath, Table, file_names, read_table
from rankdepth.data.rankings import Rankings, aligned
from rankdepth.errors import InputError, check_choice, counted, listing

_PEAK_FORMATS = (".narrowpeak", ".broadpeak", ".regionpeak", ".gappedpeak")
#: Which column holds each score. All are highest for the best peak.
_COLUMNS = {"score": 5, "signal": 7, "p": 8, "q": 9}
#: gappedPeak has the twelve columns of BED before its statistics.
_GAPPED = {"score": 5, "signal": 13, "p": 14, "q": 15}
_PLACE = re.compile(r"(\S+):(\d+)-(\d+)(?::([+-]))?")


def is_peak_file(path: FilePath) -> bool:
    """Whether a file is named as narrowPeak, broadPeak, regionPeak, gappedPeak or BED."""
    return _suffix(path) in (*_PEAK_FORMATS, ".bed")


def read_peaks(
    *paths: FilePath,
    score: Literal["signal", "p", "q", "score"] | None = None,
    n_items: int | None = None,
    **options: Unpack[FileOptions],
) -> Rankings:
    """Read narrowPeak, broadPeak, gappedPeak or BED files, and match their peaks by position.

    Peaks that overlap, in any of the files, become one item, named like "chr1:100-250". A file
    gives it the best score of its own peaks there. Peaks on opposite strands stay apart. This needs
    the extra `rankdepth[peaks]`.

    Parameters
    ----------
    *paths : path
        A file for each replicate.
    score : {"signal", "p", "q", "score"}, optional
        What ranks the peaks: column 7, 8, 9 or 5, and in gappedPeak 13, 14, 15 or 5.
        By default the signal, or in plain BED the score.
    n_items : int, optional
        The number of places at which a peak could have been called. A place that a file lacks
        then ranks below its peaks. By default such places are dropped and counted.
    **options
        How to read the files, as for `read_rankings`.

    Returns
    -------
    Rankings

    Examples
    --------
    >>> peaks = read_peaks("first.narrowPeak", "second.narrowPeak")  # doctest: +SKIP
    """
    try:
        import bioframe
    except ImportError as error:
        raise InputError('Peak files need bioframe: pip install ".[peaks]" in a clone.') from error
    if len(paths) < 2:
        raise InputError("Give a peak file for each of two or more replicates.")
    if score is not None:
        check_choice("For peak files, score", score, _COLUMNS)
    tables, names = [read_table(path, (), options, BED) for path in paths], file_names(paths)
    files = [_peaks(table, score, path) for table, path in zip(tables, paths, strict=True)]
    doubts = [x for table in tables for x in table.warnings] + _check_chromosomes(files, names)
    every = pd.concat(files, keys=range(len(files)), names=["file"]).reset_index("file")
    stranded = [peaks["strand"].ne("").mean() > 0.5 for peaks in files]
    if not all(stranded) or every["strand"].nunique() < 2:
        doubts += ["Not every file has strands, so peaks are matched without them."] * (
            any(stranded) and not all(stranded)
        )
        every["strand"] = ""
    with warnings.catch_warnings():
        # pandas announces a change to a call that bioframe makes.
        warnings.filterwarnings("ignore", "In a future version, the keys of `groups`")
        every = bioframe.cluster(every.reset_index(drop=True), min_dist=None, on=["strand"])
    bounds = (every[name].astype(str) for name in ("cluster_start", "cluster_end"))
    every["place"] = (
        every["chrom"].astype(str) + ":" + next(bounds) + "-" + next(bounds) + every["strand"]
    )
    columns, notes = [], [note for table in tables for note in table.notes]
    for name, (_, own) in zip(names, every.groupby("file"), strict=True):
        best = own.groupby("place")["score"].max()
        columns.append(Column(name, as_labels(best.index), -best.to_numpy(), best.to_numpy()))
        if joined := len(own) - len(best):
            notes.append(f"{name!r}: {counted(joined, 'peak')} joined a better one at one place.")
    shared = int((every.groupby("place")["file"].nunique() == len(files)).sum())
    notes.append(f"Peaks were matched by overlap, and every file has one at {shared:,} places.")
    return aligned(columns, n_items, "error", notes, doubts, expect_overlap=False)


def as_bed(places: Iterable[object], scores: Iterable[float]) -> bytes | None:
    """Places that `read_peaks` named, with probabilities as BED's scores. None for other items."""
    found = [_PLACE.fullmatch(str(place)) for place in places]
    rows = [
        f"{match[1]}\t{match[2]}\t{match[3]}\t{match[0]}\t{round(1000 * score)}"
        + f"\t{match[4]}" * bool(match[4])
        + "\n"
        for match, score in zip(found, scores, strict=True)
        if match
    ]
    return "".join(rows).encode() if all(found) else None


def _suffix(path: FilePath) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _peaks(table: Table, score: str | None, path: FilePath) -> pd.DataFrame:
    width, statistics = table.frame.shape[1], _statistics(table, _suffix(path))
    usual = _suffix(path) in _PEAK_FORMATS or (statistics is _COLUMNS and width == 10)
    usual |= statistics is _GAPPED and table.frame.iloc[:, 4].nunique() == 1
    score = score or ("signal" if usual else "score")
    if statistics is None and score != "score":
        raise InputError(
            f"Columns 7 to 9 of {table.source} are BED's positions and colour, so it has no "
            f"{score}. Leave out --score."
        )
    if width < (at := (statistics or _COLUMNS)[score]):
        raise InputError(
            f"{table.source} has {counted(width, 'column')}, and a peak's {score} is in column "
            f"{at}. Peaks need a score to be ranked."
        )
    start, end, values = (read_finite(table, table.frame.iloc[:, i]) for i in (1, 2, at - 1))
    if (wrong := (start < 0) | (end < start) | (start % 1 + end % 1 > 0)).any():
        place = table.place(table.frame.iloc[:, 1], int(wrong.argmax()))
        raise InputError(f"{place}: a peak's start and end must be whole numbers, in that order.")
    if np.ptp(values) == 0:
        raise InputError(
            f"Every peak of {table.source} has the {score} {values[0]:g}. Choose another with "
            f"--score: {listing(_COLUMNS)}."
        )
    if (none := (values == -1) & (score in ("p", "q"))).any():
        Guess.NO_P.doubt(table, count=counted(none.sum(), "peak"), score=score)
    table.notes.append(f"{table.source}: ranked by the {score}, in column {at}.")
    strand = table.frame.iloc[:, 5].map({"+": ":+", "-": ":-"}).fillna("") if width > 5 else ""
    # An empty interval lies before its start, and is matched as that one base.
    positions = {
        "start": start.astype(np.int64),
        "end": np.maximum(end, start + 1).astype(np.int64),
    }
    return pd.DataFrame(
        {"chrom": table.frame.iloc[:, 0], **positions, "strand": strand, "score": values}
    )[~none]


def _statistics(table: Table, suffix: str) -> dict[str, int] | None:
    """The columns of the scores. None where columns 7 and 8 are BED's thick start and end."""
    width = table.frame.shape[1]
    if suffix in _PEAK_FORMATS or width < 8:
        return _GAPPED if suffix == ".gappedpeak" else _COLUMNS
    start, end, *thick = (
        pd.to_numeric(table.frame.iloc[:, i], errors="coerce") for i in (1, 2, 6, 7)
    )
    inside = np.all([own.between(start, end) | (own == 0) | own.isna() for own in thick], axis=0)
    if inside.mean() < 0.9:
        return _COLUMNS
    return _GAPPED if width == 15 else None


def _check_chromosomes(files: Sequence[pd.DataFrame], names: Sequence[str]) -> list[str]:
    sets = [set(peaks["chrom"]) for peaks in files]
    common = set.intersection(*sets)
    samples = "; ".join(
        f"{name!r} has {listing(sorted(own - common), 3)}"
        for name, own in zip(names, sets, strict=True)
        if own - common
    )
    lost = max(1 - peaks["chrom"].isin(common).mean() for peaks in files)
    bare = {re.sub("^chr", "", name.lower()) for name in set.union(*sets)}
    if not common or len(bare) < len(set.union(*sets)):
        raise InputError(f"The files name their chromosomes differently: {samples}. Rename them.")
    return [f"Some chromosomes are not in every file: {samples}."] * bool(lost > 0.02)

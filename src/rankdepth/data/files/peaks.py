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
from rankdepth.data.files.tables import FileOptions, FilePath, Table, file_names, read_table
from rankdepth.data.rankings import Rankings, aligned
from rankdepth.errors import InputError, check_choice, counted, listing

_PEAK_FORMATS = (".narrowpeak", ".broadpeak", ".regionpeak")
#: Which column holds each score. All are highest for the best peak.
_COLUMNS = {"score": 5, "signal": 7, "p": 8, "q": 9}
_PLACE = re.compile(r"(\S+):(\d+)-(\d+)")


def is_peak_file(path: FilePath) -> bool:
    """Whether a file is named as narrowPeak, broadPeak, regionPeak or BED."""
    return _suffix(path) in (*_PEAK_FORMATS, ".bed")


def read_peaks(
    *paths: FilePath,
    score: Literal["signal", "p", "q", "score"] | None = None,
    n_items: int | None = None,
    **options: Unpack[FileOptions],
) -> Rankings:
    """Read narrowPeak, broadPeak or BED files, and match their peaks by position.

    Peaks that overlap, in any of the files, become one item, named like "chr1:100-250". A file
    gives it the best score of its own peaks there. This needs the extra `rankdepth[peaks]`.

    Parameters
    ----------
    *paths : path
        A file for each replicate.
    score : {"signal", "p", "q", "score"}, optional
        What ranks the peaks: column 7, 8, 9 or 5. By default the signal, or in plain BED the score.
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
    tables, names = [read_table(path, (), options) for path in paths], file_names(paths)
    files = [_peaks(table, score, path) for table, path in zip(tables, paths, strict=True)]
    doubts = _check_chromosomes(files, names)
    every = pd.concat(files, keys=range(len(files)), names=["file"]).reset_index("file")
    with warnings.catch_warnings():
        # pandas announces a change to a call that bioframe makes.
        warnings.filterwarnings("ignore", "In a future version, the keys of `groups`")
        every = bioframe.cluster(every.reset_index(drop=True), min_dist=None)
    bounds = (every[name].astype(str) for name in ("cluster_start", "cluster_end"))
    every["place"] = every["chrom"].astype(str) + ":" + next(bounds) + "-" + next(bounds)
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
        f"{match[1]}\t{match[2]}\t{match[3]}\t{match[0]}\t{round(1000 * score)}\n"
        for match, score in zip(found, scores, strict=True)
        if match
    ]
    return "".join(rows).encode() if all(found) else None


def _suffix(path: FilePath) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _peaks(table: Table, score: str | None, path: FilePath) -> pd.DataFrame:
    width = table.frame.shape[1]
    # Columns 7 and 8 of plain BED are positions, and those of the peak formats are statistics.
    score = score or ("signal" if _suffix(path) in _PEAK_FORMATS or width == 10 else "score")
    if width < _COLUMNS[score]:
        raise InputError(
            f"{table.source} has {counted(width, 'column')}, and a peak's {score} is in column "
            f"{_COLUMNS[score]}. Peaks need a score to be ranked."
        )
    columns = (table.frame.iloc[:, i] for i in (1, 2, _COLUMNS[score] - 1))
    start, end, values = (read_finite(table, cells) for cells in columns)
    if (wrong := (start < 0) | (end <= start) | (start % 1 + end % 1 > 0)).any():
        place = table.place(table.frame.iloc[:, 1], int(wrong.argmax()))
        raise InputError(f"{place}: a peak's start and end must be whole numbers, in that order.")
    if np.ptp(values) == 0:
        raise InputError(
            f"Every peak of {table.source} has the {score} {values[0]:g}. Choose another with "
            f"--score: {listing(_COLUMNS)}."
        )
    table.notes.append(f"{table.source}: ranked by the {score}, in column {_COLUMNS[score]}.")
    positions = {"start": start.astype(np.int64), "end": end.astype(np.int64)}
    return pd.DataFrame({"chrom": table.frame.iloc[:, 0].to_numpy(), **positions, "score": values})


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

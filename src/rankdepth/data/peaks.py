"""Read peaks as rankings of places in a genome, and write such places as BED."""

import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from rankdepth.data.files.cells import is_numeric, read_finite, usual_column
from rankdepth.data.files.list_cells import Column
from rankdepth.data.files.tables import BED, FileOptions, FilePath, Table, file_names, read_table
from rankdepth.data.labels import as_labels
from rankdepth.data.rankings import Rankings, aligned
from rankdepth.errors import InputError, check_choice, counted, listing
from rankdepth.findings import Finding, Note, Warn

_PEAK_FORMATS = (".narrowpeak", ".broadpeak", ".regionpeak", ".gappedpeak")
#: Which column holds each score. All are highest for the best peak.
_COLUMNS = {"score": 5, "signal": 7, "p": 8, "q": 9}
#: gappedPeak has the twelve columns of BED before its statistics.
_GAPPED = {"score": 5, "signal": 13, "p": 14, "q": 15}
_PLACE = re.compile(r"(\S+):(\d+)-(\d+)(?::([+-]))?")
_CHROMOSOME = (
    "chr", "chrom", "chromosome", "seqnames", "seqname", "seqid", "contig", "chr_name",
    "chrom_name", "chromosome_name",
)  # fmt: skip
_START, _END = (
    [form.format(x) for form in ("{}", "chrom{}", "{}pos", "{}position", "peak{}") for x in words]
    for words in (("start", "begin"), ("end", "stop"))
)
_POSITION = ("pos", "position", "bp", "genpos", "base_pair_location")
#: The column of items that `place_items` makes.
PLACE = "genome place"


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
    if len(paths) < 2:
        raise InputError("Give a peak file for each of two or more replicates.")
    if score is not None:
        check_choice("For peak files, score", score, _COLUMNS)
    tables = [read_table(path, (), options, BED) for path in paths]
    names = file_names(paths)
    files = [_peaks(table, score, path) for table, path in zip(tables, paths, strict=True)]
    places, findings = _matched(files, names)
    columns = []
    findings = [each for table in tables for each in table.findings] + findings
    for name, peaks, own in zip(names, files, places, strict=True):
        best = peaks["score"].groupby(own).max()
        columns.append(Column(name, as_labels(best.index), -best.to_numpy(), best.to_numpy()))
        if joined := len(own) - len(best):
            count = counted(joined, "peak")
            findings.append(Note.REPEATS(f"{name!r}: {count} joined a better one at one place."))
    return aligned(columns, n_items, "error", findings, expect_overlap=False)


def place_items(tables: Sequence[Table], names: Sequence[str]) -> bool:
    """Give tables whose rows are known only by their positions a column of places, as their items.

    Intervals are matched by overlap, and then this returns True.
    """
    found = [_position_columns(table) for table in tables]
    if not all(found) or any(map(_has_names, tables, found)):
        return False
    intervals = all(len(own) > 2 for own in found)
    if intervals:
        files = [
            _intervals(t, *(t.frame[n] for n in own)) for t, own in zip(tables, found, strict=True)
        ]
        places, findings = _matched(files, names) if len(files) > 1 else ([_named(files[0])], [])
        tables[0].add(*findings)
    else:
        cells = [table.frame[own].astype(str) for table, own in zip(tables, found, strict=True)]
        bare = [own.iloc[:, 0].str.replace("(?i)^chr", "", regex=True) for own in cells]
        places = [(a + ":" + b.iloc[:, 1]).to_numpy() for a, b in zip(bare, cells, strict=True)]
    for table, own, labels in zip(tables, found, places, strict=True):
        table.frame = table.frame.drop(columns=own).assign(**{PLACE: labels})
        table.add(Note.PEAKS(f"{table.source}: each item is a place, given by {listing(own)}."))
    return intervals


def _position_columns(table: Table) -> list[Any]:
    """The chromosome with a start, an end and any strand, or with one position."""
    for usual in ((_CHROMOSOME, _START, _END), (_CHROMOSOME, _POSITION)):
        names = [usual_column(table, each) for each in usual]
        if None not in names and all(is_numeric(table.frame[name]) for name in names[1:]):
            strand = usual_column(table, ["strand"]) if len(names) > 2 else None
            return names if strand is None else [*names, strand]
    return []


def _has_names(table: Table, positions: list[Any]) -> bool:
    """Whether a column names the rows, other than by a number that a peak caller gave them."""
    columns = [cells for name, cells in table.frame.items() if name not in positions]
    for cells in columns + ([] if table.row_names is None else [table.row_names]):
        if cells.nunique() > 0.8 * len(cells) and not is_numeric(cells):
            numbered = cells.str.fullmatch(r"(?i).*(peak|region|interval)\D?\d+[a-z]?")
            if numbered.mean() < 0.9 and cells.str.match(r"\S+[:_-]\d+[:_-]\d+$").mean() < 0.9:
                return True
    return False


def _matched(
    files: Sequence[pd.DataFrame], names: Sequence[str]
) -> tuple[list[Any], list[Finding]]:
    """By file, the name of the place that each peak shares with those that it overlaps."""
    try:
        import bioframe
    except ImportError as error:
        raise InputError('Peaks need bioframe: pip install ".[peaks]" in a clone.') from error
    findings = _check_chromosomes(files, names)
    every = pd.concat(files, keys=range(len(files)), names=["file"]).reset_index("file")
    stranded = [peaks["strand"].ne("").mean() > 0.5 for peaks in files]
    if any(stranded) and not all(stranded):
        said = "Not every file has strands, so peaks are matched without them."
        findings.append(Warn.NO_STRANDS(said))
    if not all(stranded) or every["strand"].nunique() < 2:
        every["strand"] = ""
    with warnings.catch_warnings():
        # pandas announces a change to a call that bioframe makes.
        warnings.filterwarnings("ignore", "In a future version, the keys of `groups`")
        every = bioframe.cluster(every.reset_index(drop=True), min_dist=None, on=["strand"])
    every["place"] = _named(every.assign(start=every["cluster_start"], end=every["cluster_end"]))
    shared = int((every.groupby("place")["file"].nunique() == len(files)).sum())
    findings.append(
        Note.PEAKS(f"Peaks were matched by overlap, and every file has one at {shared:,} places.")
    )
    return [own["place"].to_numpy(object) for _, own in every.groupby("file")], findings


def _named(peaks: pd.DataFrame) -> Any:
    chrom, start, end = (peaks[name].astype(str) for name in ("chrom", "start", "end"))
    return (chrom + ":" + start + "-" + end + peaks["strand"]).to_numpy(object)


def as_bed(places: Iterable[object], scores: Iterable[float]) -> bytes | None:
    """Places that `read_peaks` named, with probabilities as BED's scores. None for other items."""
    found = [_PLACE.fullmatch(str(place)) for place in places]
    matches = list(filter(None, found))
    if len(matches) < len(found):
        return None
    stranded = any(match[4] for match in matches)
    rows = [
        [*match.group(1, 2, 3, 0), str(round(1000 * score)), match[4] or "."][
            : 6 if stranded else 5
        ]
        for match, score in zip(matches, scores, strict=True)
    ]
    return "".join("\t".join(row) + "\n" for row in rows).encode()


def _suffix(path: FilePath) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _peaks(table: Table, score: str | None, path: FilePath) -> pd.DataFrame:
    width = table.frame.shape[1]
    statistics = _statistics(table, _suffix(path))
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
    columns = [table.frame.iloc[:, i] for i in (0, 1, 2, 5) if i < width]
    peaks = _intervals(table, *columns)
    values = read_finite(table, table.frame.iloc[:, at - 1])
    if np.ptp(values) == 0:
        raise InputError(
            f"Every peak of {table.source} has the {score} {values[0]:g}. Choose another with "
            f"--score: {listing(_COLUMNS)}."
        )
    if (none := (values == -1) & (score in ("p", "q"))).any():
        count = f"{counted(none.sum(), 'peak')} with a {score} of −1"
        table.add(Warn.NO_P_VALUE(f"In {table.source}, {count}, which means none, had no rank."))
    table.add(Note.COLUMNS(f"{table.source}: ranked by the {score}, in column {at}."))
    return peaks.assign(score=values)[~none]


def _intervals(
    table: Table,
    chrom: pd.Series,
    starts: pd.Series,
    ends: pd.Series,
    strand: pd.Series | None = None,
) -> pd.DataFrame:
    start, end = read_finite(table, starts), read_finite(table, ends)
    if (wrong := (start < 0) | (end < start) | (start % 1 + end % 1 > 0)).any():
        place = table.place(starts, int(wrong.argmax()))
        raise InputError(f"{place}: a peak's start and end must be whole numbers, in that order.")
    sides = "" if strand is None else strand.map({"+": ":+", "-": ":-"}).fillna("")
    # An empty interval lies before its start, and is matched as that one base.
    end = np.maximum(end, start + 1).astype(np.int64)
    start = start.astype(np.int64)
    return pd.DataFrame({"chrom": chrom, "start": start, "end": end, "strand": sides})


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


def _check_chromosomes(files: Sequence[pd.DataFrame], names: Sequence[str]) -> list[Finding]:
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
    said = f"Some chromosomes are not in every file: {samples}."
    return [Warn.UNSHARED_CHROMOSOMES(said)] if lost > 0.02 else []

"""Read files of typed records as cells of text: JSON, JSON Lines and Parquet."""

import io
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from rankdepth import limits
from rankdepth.errors import InputError

#: Numbers stay as they were typed.
_parse = partial(json.loads, parse_int=str, parse_float=str, parse_constant=str)


def json_array(text: str) -> dict[int, Any]:
    """The objects of an array, numbered from 1."""
    try:
        records = dict(enumerate(_parse(text), 1))
    except RecursionError as error:
        raise InputError("it is nested too deeply") from error
    if odd := [number for number, each in records.items() if not isinstance(each, dict)]:
        raise InputError(f"entry {odd[0]} of its array is no object with named fields")
    return records


def json_lines(text: str) -> dict[int, Any]:
    """The object on each line, under its number."""
    records: dict[int, Any] = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                records[number] = dict(_parse(line).items())
        except (ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"line {number} is not one whole JSON object. Give an array of objects, or an "
                "object on each line"
            ) from error
    return records


def parquet(content: bytes) -> tuple[pd.DataFrame, pd.Series | None]:
    """The columns that are not nested, with rows numbered from 1, and any unnamed index."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        sizes = pq.read_metadata(io.BytesIO(content))
        size = max(
            sizes.num_rows * sizes.num_columns,
            sum(sizes.row_group(i).total_byte_size for i in range(sizes.num_row_groups)),
        )
        limits.check_limit("bytes", size, limits.FILE_BYTES, "Keep only the columns that you need")
        frame = pd.read_parquet(io.BytesIO(content), dtype_backend="pyarrow")
    except pa.ArrowException as error:
        raise InputError(f"it is damaged, or is not Parquet ({error})") from error
    frame = frame.loc[:, [not pa.types.is_nested(kind.pyarrow_dtype) for kind in frame.dtypes]]
    names = None if isinstance(frame.index, pd.RangeIndex) else frame.index.to_series()
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
        names = None
    rows = pd.RangeIndex(1, len(frame) + 1)
    cells = pd.concat([_as_text(own, rows) for _, own in frame.items()], axis=1)
    return cells, None if names is None else _as_text(names.rename("index"), rows)


def as_frame(records: Mapping[Any, Mapping[str, Any]]) -> pd.DataFrame:
    """A row for each record, without what is nested."""
    flat = [
        {key: str(value).strip() for key, value in fields.items() if isinstance(value, str | bool)}
        for fields in records.values()
    ]
    return pd.DataFrame(flat, index=list(records), dtype=object).fillna("")


def _as_text(cells: pd.Series, rows: pd.Index) -> pd.Series:
    codes, values = pd.factorize(cells)
    text = pd.array([*(str(value).strip() for value in values.tolist()), ""], dtype=object)
    return pd.Series(text[codes], rows, dtype=object, name=str(cells.name))

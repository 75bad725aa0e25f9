"""Read PrefLib's files of orders, by their specification."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from rankdepth.data.files.tables import FileOptions, FilePath, Table, refuse_options
from rankdepth.errors import InputError, listing
from rankdepth.findings import Note, Warn, use

_NAME = re.compile(r"^\s*#\s*ALTERNATIVE\s+NAME\s+(\d+)\s*:(.*)$", re.M)


def is_preflib(path: FilePath) -> bool:
    """Whether a file is named as one of PrefLib's orders."""
    return Path(str(path)).suffix.lower() in (".soc", ".soi", ".toc", ".toi")


def read_preflib(path: FilePath, options: FileOptions, top_k: bool) -> Table:
    """The file as a long table. With `top_k`, an alternative that no ballot names was on offer."""
    refuse_options(options, "A PrefLib file", FileOptions.__annotations__.keys() - {"encoding"})
    try:
        text = Path(path).read_text(options.get("encoding") or "utf-8-sig")
    except (OSError, UnicodeError, LookupError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    if re.match(r"\s*\d+\s*\n\s*\d+\s*,", text):
        raise InputError(
            f"{path} is in PrefLib's old format, which begins with the number of alternatives. "
            "Download it again from preflib.org, in the format with # headings."
        )
    table = Table(pd.DataFrame(), Path(path).name, "line", tops=True)
    rows = []
    lines = []
    names = _names(table, text)
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if not re.fullmatch(r"\s*\d+\s*:[\d\s,{}]*", line):
                raise InputError(f"Line {number} of {path} is not like '12: 3,1,2'.")
            count, _, order = line.partition(":")
            groups = [re.findall(r"\d+", each) for each in re.findall(r"{.*?}|\d+", order)]
            for place, group in enumerate(groups, 1):
                rows += [
                    (number, names.get(item, item), float(place), int(count)) for item in group
                ]
                lines += [number] * len(group)
    if not rows:
        raise InputError(f"{path} has no ballots.")
    unnamed = sorted(set(names.values()) - {row[1] for row in rows})
    if top_k:
        rows += [(rows[0][0], name, np.nan, rows[0][3]) for name in unnamed]
        lines += [lines[0]] * len(unnamed)
    elif unnamed:
        table.add(
            Warn.UNNAMED_ALTERNATIVES(
                f"No ballot names {listing(unnamed)}, so they get no rating.",
                use("If what a ballot leaves out ranks below the rest", top_k=True),
            )
        )
    table.frame = pd.DataFrame(rows, lines, ["ballot", "item", "place", "weight"])
    table.add(Note.FILE(f"{table.source}: PrefLib orders."))
    return table


def _names(table: Table, text: str) -> dict[str, str]:
    """By number, a name of its own: the number where there is none, or added to a repeated one."""
    names = {number: name.strip() or number for number, name in _NAME.findall(text)}
    repeated = [name for name, count in Counter(names.values()).items() if count > 1]
    if repeated:
        names_said = f"Several alternatives are called {listing(repeated)}."
        table.add(Warn.REPEATED_NAMES(f"{names_said} Their numbers tell them apart."))
    return {n: f"{name} ({n})" if name in repeated else name for n, name in names.items()}

"""Turn the signed effects of variants so that every list counts the same allele."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rankdepth.data.files.cells import usual_column
from rankdepth.data.files.tables import Table
from rankdepth.errors import counted, listing
from rankdepth.findings import Ask, Finding, Note, Warn, use

if TYPE_CHECKING:
    from rankdepth.data.alignment import Column

#: The usual names of the allele whose effect is given, and of the other.
_COLUMNS = (
    ("effect_allele ea tested_allele coded_allele coded_all risk_allele inc_allele",
     "other_allele non_effect_allele non_coded_allele noncoded_all dec_allele nea oa "
     "reference_allele ref_allele ref a2 allele2"),
    ("allele1", "allele0"),
    ("allele1 a1", "allele2 a2 omitted"),
    ("alt alt_allele", "ref ref_allele"),
)  # fmt: skip
_OTHER_STRAND = str.maketrans("ACGT", "TGCA")


def allele_columns(table: Table) -> list[Any]:
    """The names of the effect allele's column, and of the other allele's if there is one."""
    found = [[usual_column(table, each.split()) for each in pair] for pair in _COLUMNS]
    found = [[name for name in pair if name is not None] for pair in found if pair[0] is not None]
    # PLINK 2 has A1 beside REF and ALT, and A1 is the allele that counts.
    for names in found:
        if _holds_alleles(table.frame[names[0]]):
            return max((each for each in found if each[0] == names[0]), key=len)
    return []


def read_alleles(table: Table, rows: pd.Index) -> pd.DataFrame | None:
    """For these rows, the `effect` and the `other` allele, which is empty where none is given."""
    if not (names := allele_columns(table)):
        found = [name for name, cells in table.frame.items() if _holds_alleles(cells)]
        if len(found) == 2:
            raise Ask.WHICH_ALLELE(
                f"In {table.source}, {listing(found)} hold alleles. Name the one whose effect is "
                "given effect_allele, and the other other_allele.",
                use("If all lists count the same allele", ignore=[*table.ignored, *found]),
            )
        return None
    cells = [table.frame.loc[rows, name].astype(str).str.upper().to_numpy() for name in names]
    return pd.DataFrame({"effect": cells[0], "other": cells[1] if cells[1:] else ""})


def harmonised(lists: Sequence["Column"]) -> tuple[list["Column"], list[Finding]]:
    """Each effect as that of the allele which the first list to have the variant counts."""
    known, done, findings = pd.DataFrame(columns=["effect", "other"], dtype=object), [], []
    for column in lists:
        if column.alleles is None or column.scores is None:
            done.append(column)
            continue
        own = column.alleles.set_axis(column.items)
        turn, lost = _turns(own, known.reindex(own.index).fillna(""))
        known = pd.concat([known, own])[lambda both: ~both.index.duplicated()]
        ratios = np.nanmin(column.scores) > 0
        turned = np.where(turn, 1 / column.scores if ratios else -column.scores, column.scores)
        scores = np.where(lost, np.nan, turned)
        done.append(column._replace(keys=-scores, scores=scores))
        if turn.any():
            findings.append(
                Note.ALLELES(
                    f"{column.name!r} counts the other allele of {counted(turn.sum(), 'variant')}, "
                    "so those effects were turned."
                )
            )
        if lost.any():
            findings.append(
                Warn.UNMATCHED_ALLELES(
                    f"Dropped {counted(lost.sum(), 'variant')} of {column.name!r} whose alleles "
                    f"cannot be matched with an earlier list's: {listing(column.items[lost], 3)}."
                )
            )
    return done, findings


def _holds_alleles(cells: pd.Series) -> bool:
    return bool(cells.head(200).astype(str).str.fullmatch("(?i)[ACGT]+|[ID]").mean() > 0.8)


def _turns(own: pd.DataFrame, known: pd.DataFrame) -> tuple[Any, Any]:
    """Which effects change their sign, and which cannot be told."""
    effect, other = own["effect"].to_numpy(object), own["other"].to_numpy(object)
    ours, theirs = known["effect"].to_numpy(object), known["other"].to_numpy(object)
    new, paired = ours == "", (other != "") & (theirs != "")
    same = (effect == ours) & (~paired | (other == theirs))
    swapped = np.where(paired, (effect == theirs) & (other == ours), ~same & ~new)
    across = [np.array([x.translate(_OTHER_STRAND) for x in y], object) for y in (effect, other)]
    apart = paired & ~same & ~swapped
    same_across = apart & (across[0] == ours) & (across[1] == theirs)
    swapped_across = apart & (across[0] == theirs) & (across[1] == ours)
    lost = apart & ~same_across & ~swapped_across
    if (same_across | swapped_across).any():
        # Once strands differ, A/T and C/G read the same on both.
        lost |= paired & (across[0] == other)
    return (swapped | swapped_across) & ~lost, lost

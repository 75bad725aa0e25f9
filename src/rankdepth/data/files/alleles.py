"""Read the alleles that variants' signed effects are about, and match them between lists."""

from typing import Any

import numpy as np
import pandas as pd

from rankdepth.data.files.cells import usual_column
from rankdepth.data.files.tables import Table
from rankdepth.errors import listing
from rankdepth.findings import Ask, use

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
    return pd.DataFrame({"effect": cells[0], "other": cells[1] if len(cells) > 1 else ""})


def _holds_alleles(cells: pd.Series) -> bool:
    return bool(cells.head(200).astype(str).str.fullmatch("(?i)[ACGT]+|[ID]").mean() > 0.8)


def allele_turns(own: pd.DataFrame, known: pd.DataFrame) -> tuple[Any, Any]:
    """Which effects change their sign to count the `known` alleles, and which cannot be told."""
    effect, other = own["effect"].to_numpy(object), own["other"].to_numpy(object)
    ours, theirs = known["effect"].to_numpy(object), known["other"].to_numpy(object)
    new = ours == ""
    paired = (other != "") & (theirs != "")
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

"""What the results on `Comparisons` share."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError, listing
from rankdepth.findings import Note
from rankdepth.results.base import Result, index_of


class VotesResult(Result):
    """What the results on `Comparisons` share."""

    @cached_property
    def votes(self) -> Comparisons:
        """The votes that were analysed."""
        votes: Comparisons = self._restore(Comparisons)
        return votes

    @property
    def direction(self) -> str:
        return next((each.text for each in self._recorded if each.code == Note.DIRECTION), "")

    @property
    def _items(self) -> pd.Index:
        return index_of(self.group("input")["item"])

    def _best_first(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(np.array(values), self._items, name=name).sort_values(
            ascending=False, kind="stable"
        )

    def _places(self, items: Sequence[Any]) -> Ints:
        places = self._items.get_indexer(pd.Index(list(items), dtype=object))
        if (places < 0).any():
            raise InputError(
                f"No item {items[places.argmin()]!r}. There are {listing(self._items)}."
            )
        return np.asarray(places, np.int64)

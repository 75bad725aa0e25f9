"""Results as text. Users' labels stay text in a terminal, a notebook, JSON and a spreadsheet."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_WIDEST = 60
#: A command prints so many rows of a table.
PRINTED_ROWS = 20


def printable(value: Any) -> str:
    """Text with its control characters written out, so that none acts on a terminal."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], str(value))


def paragraph(*sentences: str) -> str:
    """The sentences that are not empty, one after another."""
    return " ".join(filter(None, sentences))


def show_number(value: Any) -> str:
    """A table's cell, with three significant figures where it is not whole."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return ""
    if not isinstance(value, float):
        return printable(value)
    if value.is_integer() or abs(value) >= 100:
        return f"{value + 0:.0f}"
    return f"{value:.3f}" if 0.001 <= abs(value) < 1 else f"{value:.3g}"


def show_count(count: float) -> str:
    """A count, or the mean of one."""
    if 0 < count < 0.05:
        return "under 0.1"
    return f"{count:,.0f}" if count >= 9.95 else f"{count:.1f}".removesuffix(".0")


def show_p(p: float, floor: float = 1e-4) -> str:
    """A Monte Carlo p-value, which cannot fall below its floor."""
    return f"p ≤ {floor:g}" if p <= floor else f"p = {p:.2g}"


def show_share(share: float) -> str:
    """A probability as a percentage that never claims certainty."""
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"


def describe_checks(checks: Mapping[str, Any]) -> str:
    """A sampler's diagnostics in a sentence."""
    if checks.get("sampler") == "exact":
        return f"{checks['ess']:,.0f} draws were taken from the exact posterior."
    r_hat = "not available" if checks["r_hat"] is None else f"{checks['r_hat']:.3f}"
    verdict = "passed" if checks["converged"] else "FAILED"
    if checks.get("independent") and checks.get("pareto_k") is not None:
        return (
            f"Checks of the weighted draws {verdict}: largest Pareto k {checks['pareto_k']:.2f}, "
            f"smallest effective sample size {checks['ess']:,.0f}."
        )
    return (
        f"Convergence checks {verdict}: largest R-hat {r_hat}, smallest effective sample size "
        f"{checks['ess']:,.0f}, divergences {checks['divergences']}."
    )


def worded(table: pd.DataFrame, columns: Iterable[str], value: float, word: str) -> pd.DataFrame:
    """Mark a number that only stands for a word, so that the word is shown in its place."""
    table.attrs["words"] = table.attrs.get("words", {}) | dict.fromkeys(columns, (value, word))
    return table


def show_depth(depth: Any, n_items: int) -> str:
    """A depth. The greatest is no count, and says that agreement never ends."""
    return "throughout" if depth >= n_items - 1 else f"{depth:,.0f}"


def as_cells(table: pd.DataFrame, rows: int) -> pd.DataFrame:
    """The first rows as text, with the index among the columns."""
    flat = table.head(rows).astype(object)
    for name, (value, word) in table.attrs.get("words", {}).items():
        if name in flat:
            flat[name] = flat[name].mask(flat[name] == value, word)
    flat = flat.reset_index(allow_duplicates=True) if any(table.index.names) else flat
    return flat.map(show_number).rename(columns=printable)


def more_rows(table: pd.DataFrame, rows: int) -> str:
    """Say how many rows were left out."""
    return f"… and {len(table) - rows:,} more rows" if len(table) > rows else ""


def as_lines(table: pd.DataFrame, rows: int) -> str:
    """The first rows for a terminal. One long label is cut, and does not pad the others."""
    columns = [_aligned([name, *cells]) for name, cells in as_cells(table, rows).items()]
    return "\n".join(map(" ".join, zip(*columns, strict=True)))


def _aligned(texts: list[str]) -> list[str]:
    """To the right, by their width on a terminal, where an accent has none and an ideograph two."""
    texts = [text if len(text) <= _WIDEST else f"{text[: _WIDEST - 3]}..." for text in texts]
    width = max(map(cell_len, texts))
    return [" " * (width - cell_len(text)) + text for text in texts]


def as_text(title: str, answer: str, table: pd.DataFrame, doubts: Iterable[str]) -> str:
    """A result's short form for a terminal."""
    lines = [f"{title}. {answer}", *(f"Warning: {doubt}" for doubt in doubts)]
    wrapped = [textwrap.fill(printable(line), 100) for line in lines]
    parts = [*wrapped, as_lines(table, 10), more_rows(table, 10)]
    return "\n".join(filter(None, parts))


def as_html(answer: str, table: pd.DataFrame, doubts: Iterable[str]) -> str:
    """A result's short form for a notebook."""
    lines = [answer, *(f"Warning: {doubt}" for doubt in doubts)]
    parts = [f"<p>{html.escape(printable(line))}</p>" for line in lines]
    parts += [as_cells(table, 10).to_html(index=False, border=0), more_rows(table, 10)]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def as_csv(table: pd.DataFrame) -> bytes:
    """A table for a spreadsheet. Text that it would run as a formula gets a leading quote."""

    def defuse(value: Any) -> Any:
        risky = isinstance(value, str) and _FORMULA.match(value)
        return f"'{value}" if risky and not _PLAIN_NUMBER.fullmatch(value) else value

    flat = table.reset_index(allow_duplicates=True) if any(table.index.names) else table
    columns = [c if c.dtype.kind in "biuf" else c.map(defuse) for _, c in flat.items()]
    safe = pd.concat(columns, axis=1).rename(columns=defuse)
    return str(safe.to_csv(index=False, lineterminator="\r\n")).encode("utf-8-sig")


def jsonable(value: Any) -> Any:
    """Plain Python values for strict JSON, in which what is not finite is null."""
    if isinstance(value, pd.DataFrame):
        names = [f"{name}_" if name in value.columns else name for name in value.index.names]
        flat = value.rename_axis(names).reset_index() if any(names) else value
        return jsonable(flat.to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): jsonable(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return [jsonable(each) for each in value]
    if isinstance(value, np.generic):
        return jsonable(value.item())
    return None if isinstance(value, float) and not math.isfinite(value) else value

"""How far an answer moves when a prior is raised to a power (Kallioinen and others 2024)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats
from rankdepth.inference.priors import Priors

#: A shift of more posterior standard deviations than this is worth a sentence.
SENSITIVE = 0.5


def top_log_priors(priors: Priors, draws: Mapping[str, Floats]) -> dict[str, Floats]:
    """By prior, the log density of each draw.

    In a model average, a draw whose form lacks a parameter holds 0 there. It gets the mean of the
    other draws, so that scaling a prior leaves the forms' weights as they are.
    """
    found = {}
    for name, values in draws.items():
        values = values.reshape(len(values), -1)
        logp = np.ma.masked_invalid(np.where(values == 0, np.nan, priors[name].log_density(values)))
        found[name] = np.where(logp.mask, logp.mean(axis=0).filled(0), logp).sum(axis=1)
    return found


def shifts(log_priors: Mapping[str, Floats], answers: Floats) -> pd.Series:
    """By prior, the largest slope of an answer's mean in its power, in sd and net of chance."""
    answers = answers.reshape(len(answers), -1)
    standard = (answers - answers.mean(axis=0)) / np.maximum(answers.std(axis=0), 1e-12)
    found = {}
    for name, logp in log_priors.items():
        slopes = (logp - logp.mean()) @ standard / len(logp)
        found[name] = max(np.abs(slopes).max() - 3 * logp.std() / np.sqrt(len(logp)), 0)
    return (
        pd.Series(found, dtype=float, name="shift")
        .rename_axis("prior")
        .sort_values(ascending=False)
    )

import warnings
from contextlib import contextmanager

import numpy as np
import pytest
from arviz_stats.base import array_stats

import rankdepth as rd
from rankdepth.inference.uncompiled import uncompiled

QUIET = {"progressbar": False}
NUTS = QUIET | {"method": "nuts"}
CLIFF = QUIET | {"shape": "cliff", "tail": "noise"}


UNCONVERGED = "(.*first: )?Do not trust this fit"


@contextmanager
def doubts_allowed(kind=rd.RankdepthWarning):
    """Any warning of this kind passes, but that a fit has not converged."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", f"(?!{UNCONVERGED})", kind)
        yield


@contextmanager
def short_chains():
    """For a test of plumbing, which asserts nothing of a fit's accuracy."""
    with warnings.catch_warnings(action="ignore", category=rd.RankdepthWarning):
        yield


def calibrated(*cases):
    """Further cases of a test, which only the calibrations run."""
    values = (case if isinstance(case, tuple) else (case,) for case in cases)
    return [pytest.param(*each, marks=pytest.mark.calibration) for each in values]


def pair(order):
    return rd.Rankings.from_orders({"a": sorted(order), "b": list(order)})


def numeric_gradient(density, point, step=1e-6):
    steps = np.eye(len(point)) * step
    return np.array([density(point + h)[0] - density(point - h)[0] for h in steps]) / (2 * step)


def pymc_logp(model):
    """The model's log density on the sampler's scales, without a C compiler."""
    return model.compile_fn(
        model.logp(), inputs=model.value_vars, mode=uncompiled(), on_unused_input="ignore"
    )


def within_binomial_error(hits, trials, chance):
    return abs(hits - trials * chance) <= 4 * np.sqrt(trials * chance * (1 - chance)) + 1


def summaries(draws):
    """The mean and the 5% and 95% quantiles of draws by chain, and their Monte Carlo errors."""
    axes, levels = {"chain_axis": 0, "draw_axis": 1}, (0.05, 0.95)
    values = [draws.mean(axis=(0, 1)), *np.quantile(draws, levels, axis=(0, 1))]
    errors = [array_stats.mcse(draws, method="quantile", prob=level, **axes) for level in levels]
    return np.array(values), np.array([array_stats.mcse(draws, **axes), *errors])


def assert_near(draws, known):
    """Draws by chain, against a scipy distribution."""
    values, errors = summaries(draws)
    assert np.all(abs(values - [known.mean(), *known.ppf([0.05, 0.95])]) < 4.5 * errors)


def asked(read, *sources, **options):
    """The flags of each answer to the question that a reader asks."""
    with pytest.raises(rd.InputError) as caught:
        read(*sources, **options)
    return [remedy.flags for remedy in caught.value.finding.remedies]

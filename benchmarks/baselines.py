"""The plain ways of doing each job, which the benchmarks measure the package against."""

import inspect
import time

import numpy as np
from scipy.optimize import brentq


def sample(model, names, low_rank=False):
    """Sample with public nutpie. Returns the least effective sample size, and the seconds."""
    import nutpie
    from arviz_base import convert_to_datatree
    from arviz_stats import ess

    options = {"low_rank_modified_mass_matrix": low_rank}
    if "adaptation" in inspect.signature(nutpie.sample).parameters:
        options = {"adaptation": "low_rank" if low_rank else "diag"}
    compiled = nutpie.compile_pymc_model(model, var_names=names)
    started = time.perf_counter()
    trace = nutpie.sample(compiled, chains=4, tune=500, seed=1, progress_bar=False, **options)
    seconds = time.perf_counter() - started
    tree = convert_to_datatree(trace)
    sizes = [
        ess(tree, var_names=names),
        ess(tree, var_names=names, method="tail", prob=(0.05, 0.95)),
    ]
    return min(float(each[name].min()) for each in sizes for name in names), seconds


def best_rate(model, names):
    """Effective draws a second of sampling, with the better of nutpie's two metrics."""
    return max(np.divide(*sample(model, names, low_rank)) for low_rank in (False, True))


def root_finder_thetas(penalty, window):
    """θ̂ by one call of scipy's root-finder for each window."""
    remaining, thetas = np.arange(len(penalty) + 1.0, 1, -1), []

    def gap(theta, mean, m):
        return 1 / np.expm1(theta) - np.mean(m / np.expm1(np.minimum(m * theta, 700))) - mean

    for last in range(window, len(penalty) + 1):
        mean, m = penalty[last - window : last].mean(), remaining[last - window : last]
        inside = mean > 0 and gap(1e-9, mean, m) > 0
        thetas.append(brentq(gap, 1e-9, 50, (mean, m)) if inside else 0 if mean else np.inf)
    return np.array(thetas)

"""The plain ways of doing each job, which the benchmarks measure the package against.

    python benchmarks/baselines.py FILE FIRST SECOND

fits the dense depth model to two columns of items, as a user's own script would.
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline
from scipy.optimize import brentq

import rankdepth as rd


def dense_depth_model(penalty):
    """A term for every stage, a non-centred P-spline, strays, and K summed out."""
    import pymc as pm
    import pytensor.tensor as pt

    stage = np.arange(1, len(penalty) + 1)
    remaining = len(penalty) + 2.0 - stage
    x = np.log((stage + 4) / 5)
    basis = BSpline.design_matrix(x, np.arange(-3, 13) * (x[-1] + 1e-9) / 9, 3).toarray()
    prior = np.log(np.append(0.5, 0.5 / (stage + 10) / np.sum(1 / (stage + 10))))
    with pm.Model() as model:
        walk = pm.HalfNormal("scale", 0.5) * pt.cumsum(pm.Normal("steps", shape=12))
        curve = pm.Normal("level", -1, 2) + pm.Normal("slope", -0.5, 0.5) * x + pt.dot(basis, walk)
        theta, stray = 1 / remaining + pt.exp(curve), pm.Beta("stray", 1, 19)
        agree = pt.log(-pt.expm1(-theta)) - pt.log(-pt.expm1(-theta * remaining)) - theta * penalty
        gain = pt.logaddexp(pt.log1p(-stray) + agree + np.log(remaining), pt.log(stray))
        pm.Potential("picks", pt.logsumexp(prior + pt.concatenate([[0.0], pt.cumsum(gain)])))
    return model


def sample(model, names, **options):
    """Sample with nutpie's defaults. Returns the least effective sample size, and the seconds."""
    import nutpie
    from arviz_base import convert_to_datatree
    from arviz_stats import ess

    compiled = nutpie.compile_pymc_model(model)
    started = time.perf_counter()
    trace = nutpie.sample(compiled, seed=1, progress_bar=False, **options)
    seconds = time.perf_counter() - started
    sizes = ess(convert_to_datatree(trace), var_names=names)
    return min(float(sizes[name].min()) for name in names), seconds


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


if __name__ == "__main__":
    path, first, second = sys.argv[1:]
    lists = pd.read_csv(path)
    order = pd.Index(lists[first]).get_indexer(lists[second])
    print(sample(dense_depth_model(rd.penalties(order)), ["level", "slope"], chains=4))

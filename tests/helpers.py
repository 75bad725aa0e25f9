import warnings
from contextlib import contextmanager

import numpy as np

import rankdepth as rd
from rankdepth.inference.uncompiled import uncompiled

QUIET = {"progressbar": False}
DEPTH = {"progressbar": False, "other_floors": ()}
CLIFF = DEPTH | {"shape": "cliff", "tail": "noise"}


@contextmanager
def doubts_allowed(kind=rd.RankdepthWarning):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", kind)
        yield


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

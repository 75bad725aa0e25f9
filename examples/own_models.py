"""Variants of the built-in models. Each function is a `pymc_model`."""

import numpy as np
import pymc as pm

import rankdepth as rd


def probit(votes):
    """Thurstone's model: Bradley–Terry with a normal link, for votes without ties."""
    contests = rd.blocks.contests(votes)
    with pm.Model(coords=contests.coords) as model:
        gap = rd.blocks.strength_gaps(contests)
        # Dividing by 1.7 keeps the strengths near the log-odds scale, and so near Elo's.
        rd.blocks.observe_votes(contests, gap, link=lambda gap: pm.math.invprobit(gap / 1.7))
    return model


def gaussian_process(lists):
    """A depth model whose curve is a line plus a Gaussian process, in place of the spline."""
    picks = rd.blocks.picks(lists)
    x = picks.log_stage
    with pm.Model(coords=picks.coords) as model:
        length, height = pm.LogNormal("length", 0.7, 0.3), pm.LogNormal("height", -1, 0.4)
        kernel = height**2 * pm.gp.cov.Matern52(1, ls=length)
        bend = pm.gp.HSGP(m=[10], c=2.0, cov_func=kernel).prior("bend", x[:, None])
        line = pm.Normal("level", -1, 2) + pm.Normal("slope", -0.5, 0.5) * x
        rd.blocks.observe_picks(picks, line + bend)
    return model


def log_logistic(lists):
    """A fade whose log odds of agreeing fall in a line against the log of the stage."""
    picks = rd.blocks.picks(lists, shape="fade", tail="background")
    with pm.Model(coords=picks.coords) as model:
        steepness = pm.LogNormal("steepness", 1.7, 1)

        def fall(ratio):
            return pm.math.sigmoid(-steepness * pm.math.log(ratio))

        rd.blocks.observe_picks(picks, rd.blocks.spline_curve(picks), fall=fall)
    return model


def monotone(lists):
    """A fade whose head can only weaken down the list."""
    picks = rd.blocks.picks(lists, shape="fade", tail="background")
    knots = np.linspace(0, picks.log_stage[-1], 8)
    ramps = np.clip(picks.log_stage[:, None] - knots[:-1], 0, knots[1])
    with pm.Model(coords=picks.coords) as model:
        curve = pm.Normal("level", -1, 2) - ramps @ pm.Gamma("drop", 3, 5, shape=7)
        rd.blocks.observe_picks(picks, curve)
    return model

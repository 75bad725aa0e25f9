"""The model of one leaderboard: each model's own mean, with errors that move together.

A dataset's scores are multivariate normal, with a covariance of which nothing is assumed. Once
that is summed out, the observed means are multivariate t around the true ones. Nothing is pooled
over models, so no model's score depends on which others are listed.
"""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.classical.leaderboard.means import Means
from rankdepth.data.scores import Scores
from rankdepth.inference.density import label_draws
from rankdepth.inference.diagnostics import Diagnostics
from rankdepth.inference.fit import Run, Sample, fit
from rankdepth.inference.metric import Metric
from rankdepth.inference.modes import Mode
from rankdepth.inference.priors import Priors, normal

#: In standard deviations of single scores. It is flat wherever a mean of them can lie.
LEADERBOARD_PRIORS: Priors = {"level": normal(0.0, 100.0)}
_UNBOUNDED = ("Normal", "StudentT", "Laplace", "Logistic", "Cauchy")


class Board(NamedTuple):
    """One condition's means as the model sees them."""

    scores: Scores
    means: Means
    #: What turns a `level` into a mean.
    centre: float
    spread: float

    @classmethod
    def of(cls, scores: Scores) -> "Board":
        """A share is seen as an angle, whose standard deviation for one question is a half."""
        means = Means.of(scores).near_normal()
        if means.of_shares:
            return cls(scores, means, np.pi / 4, 0.5)
        centre, spread = float(np.nanmean(means.table)), float(np.nanstd(means.table))
        return cls(scores, means, centre, spread or 1.0)

    @property
    def root(self) -> Floats:
        """The Cholesky factor of the observed means' covariance."""
        return np.linalg.cholesky(self.means.root @ self.means.root.T + np.diag(self.means.own))


def model_of(board: Board, priors: Priors) -> Any:
    """The built-in model."""
    import pymc as pm

    from rankdepth.inference.transforms import Whitened

    means, root = board.means, board.root
    observed = (means.mean - board.centre) / board.spread
    # With more models than datasets the posterior is a thin sheet, in which no chain could move.
    eased = {"default_transform": Whitened(observed, root / board.spread)}
    options = eased if priors["level"].dist in _UNBOUNDED else {}
    with pm.Model(coords={"model": list(board.scores.models)}) as model:
        level = priors["level"].variable("level", dims="model", **options)
        mean = board.centre + board.spread * level
        pm.Deterministic("score", pm.math.sin(mean) ** 2 if means.of_shares else mean, dims="model")
        pm.MvStudentT(
            "means", nu=means.freedom, mu=mean, chol=root, observed=means.mean, dims="model"
        )
    return model


def sample_board(board: Board, priors: Priors, run: Run) -> Sample:
    """Under the flat prior the posterior is a multivariate t, which needs no chains."""
    if priors != LEADERBOARD_PRIORS:
        modes = []
        if priors["level"].dist in _UNBOUNDED:
            # In whitened coordinates the likelihood peaks at 0, with unit variances.
            n = len(board.means.mean)
            modes.append(Mode(np.zeros(n), Metric.diagonal(np.zeros(n), np.ones(n)).root, 0))
        return fit(model_of(board, priors), run, "leaderboard model", modes=modes)
    shape = run.efforts[0].chains, run.efforts[0].draws
    means = board.means.draws(int(np.prod(shape)), run.rng).reshape(*shape, -1)
    arrays = {"level": (means - board.centre) / board.spread, "score": board.means.as_scores(means)}
    posterior = label_draws(
        arrays, dict.fromkeys(arrays, ("model",)), {"model": board.scores.models}
    )
    coords = {"chain": np.arange(shape[0]), "draw": np.arange(shape[1])}
    stats = xr.Dataset({"diverging": (tuple(coords), np.zeros(shape, bool))}, coords)
    checks = Diagnostics(
        None, "", float(np.prod(shape)), "the posterior", 0, *shape, independent=True
    )
    records = {"diagnostics": checks.to_dict() | {"sampler": "exact"}}
    return Sample(posterior.assign_coords(coords), stats, checks, records, checks.findings)

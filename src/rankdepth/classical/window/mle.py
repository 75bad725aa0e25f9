"""The maximum likelihood θ of a window of stages (Sampath and Verducci, equation 4)."""

import math

import numpy as np

from rankdepth.arrays import Floats, Ints, kernel

#: Gauss nodes that stand for a window's stages where the list is long. Their error is below 1e-12.
_NODES = 6


def stage_weights(window: int, kind: str) -> Ints:
    """Whole-number weights for a window's stages, the earliest first."""
    return np.arange(1, window + 1) if kind == "linear" else np.ones(window, np.int64)


def window_sums(penalty: Ints, weights: Ints) -> Ints:
    """The weighted penalty sum of each window, along the last axis."""
    window = len(weights)
    padding = [(0, 0)] * (penalty.ndim - 1) + [(1, 0)]
    running = np.pad(penalty.cumsum(axis=-1), padding)
    if weights[-1] == 1:
        return np.asarray(running[..., window:] - running[..., :-window])
    # The double sum may overflow, but its differences wrap back to the exact value.
    double = np.pad(running.cumsum(axis=-1), padding)
    return np.asarray(
        window * running[..., window:] - (double[..., window:-1] - double[..., : -window - 1])
    )


def theta_from_sums(sums: Ints, n_items: int, weights: Ints) -> Floats:
    """θ̂ for the windows that end at stages w, w + 1, …, given their weighted penalty sums."""
    lags = np.arange(len(weights) - 1, -1, -1)
    last = n_items - len(weights) + 1 - np.arange(len(sums))
    # Twice the amount by which the sum falls short of its uniform mean, as an exact integer.
    shortfall = (last - 1) * weights.sum() + weights @ lags - 2 * sums
    shares = weights / weights.sum()
    mean, deficit = sums / weights.sum(), shortfall / (2 * weights.sum())
    long = int(np.sum(last >= 4 * len(weights)))
    return np.append(
        _solve(mean[:long], deficit[:long], last[:long], *_gauss(lags.astype(float), shares)),
        _solve(mean[long:], deficit[long:], last[long:], lags.astype(float), shares),
    )


def _gauss(points: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The Gauss rule of a discrete distribution, by Golub and Welsch's method."""
    if len(points) <= _NODES:
        return points, shares
    powers = np.vander(2 * points / points.max() - 1, _NODES, increasing=True)
    basis = np.linalg.qr(np.sqrt(shares)[:, None] * powers)[0]
    nodes, vectors = np.linalg.eigh(basis.T @ (points[:, None] * basis))
    return nodes, vectors[0] ** 2


@kernel
def _excess(x: float) -> tuple[float, float]:
    """1/(exp(x) − 1) − 1/x + 1/2, and its derivative. The terms cancel near 0, hence a series."""
    if x < 0.2:
        y = x * x
        value = x * (1 / 12 - y * (1 / 720 - y * (1 / 30240 - y * (1 / 1209600 - y / 47900160))))
        return value, 1 / 12 - y * (1 / 240 - y * (1 / 6048 - y / 172800))
    odds = 1 / math.expm1(x)
    return odds - 1 / x + 0.5, 1 / (x * x) - odds * (1 + odds)


@kernel
def _solve(mean: Floats, deficit: Floats, last: Ints, lags: Floats, shares: Floats) -> Floats:
    """Newton's method, on whichever of the mean and its deficit is smaller and so more exact."""
    thetas = np.zeros(len(mean))
    for j in range(len(mean)):
        if deficit[j] <= 0 or mean[j] == 0:
            thetas[j] = np.inf if mean[j] == 0 else 0.0
            continue
        weak = deficit[j] < mean[j]
        theta = (
            3 * deficit[j] / (mean[j] + deficit[j] + 1) ** 2 if weak else math.log1p(1 / mean[j])
        )
        for _ in range(100):
            if weak:
                value, slope = _excess(theta)
                value += deficit[j]
            else:
                odds = 1 / math.expm1(theta)
                value, slope = odds - mean[j], -odds * (1 + odds)
            for i in range(len(lags)):
                m = last[j] + lags[i]
                if weak:
                    part, part_slope = _excess(m * theta)
                else:
                    part = 1 / math.expm1(m * theta) if m * theta < 700 else 0.0
                    part_slope = -part * (1 + part)
                value -= shares[i] * m * part
                slope -= shares[i] * m * m * part_slope
            step = value / slope
            theta = max(theta - step, theta / 4)
            if abs(step) < 1e-7 * theta:
                break
        thetas[j] = theta
    return thetas

"""The maximum likelihood θ of a window of stages (Sampath and Verducci, equation 4)."""

import numpy as np

from rankdepth.arrays import Floats, Ints

#: Gauss nodes that stand for a window's stages where the list is long. Their error is below 1e-12.
_NODES = 6
#: So many values are worked on at a time, which a processor's cache can hold.
_CHUNK = 16_000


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


def theta_from_sums(sums: Ints, n_items: int, weights: Ints, last: Ints | None = None) -> Floats:
    """θ̂ from weighted penalty sums, for windows at whose ends `last` items remain.

    By default those windows end at stages w, w + 1, ….
    """
    lags = np.arange(len(weights) - 1, -1, -1)
    last = n_items - len(weights) + 1 - np.arange(len(sums)) if last is None else last
    # Twice the amount by which the sum falls short of its uniform mean, as an exact integer.
    shortfall = (last - 1) * weights.sum() + weights @ lags - 2 * sums
    shares = weights / weights.sum()
    mean = sums / weights.sum()
    deficit = shortfall / (2 * weights.sum())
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


def _excess(x: Floats) -> tuple[Floats, Floats]:
    """1/(exp(x) − 1) − 1/x + 1/2, and its derivative. The terms cancel near 0, hence a series."""
    odds, slope = _odds(x)
    small = x < 0.2
    value = odds - 1 / x + 0.5
    slope = slope + 1 / (x * x)
    near = x[small]
    y = near * near
    value[small] = near * (
        1 / 12 - y * (1 / 720 - y * (1 / 30240 - y * (1 / 1209600 - y / 47900160)))
    )
    slope[small] = 1 / 12 - y * (1 / 240 - y * (1 / 6048 - y / 172800))
    return value, slope


def _odds(x: Floats) -> tuple[Floats, Floats]:
    """1/(exp(x) − 1), and its derivative."""
    odds = 1 / np.expm1(np.minimum(x, 700))
    return odds, -odds * (1 + odds)


def _solve(mean: Floats, deficit: Floats, last: Ints, lags: Floats, shares: Floats) -> Floats:
    """Newton's method, on whichever of the mean and its deficit is smaller and so more exact."""
    thetas = np.where(mean == 0, np.inf, 0.0)
    weak = deficit < mean
    for chosen, term, target in ((weak, _excess, -deficit), (~weak, _odds, mean)):
        every = np.flatnonzero(chosen & (deficit > 0) & (mean > 0))
        v, d = mean[every], deficit[every]
        thetas[every] = 3 * d / (v + d + 1) ** 2 if term is _excess else np.log1p(1 / v)
        for at in np.array_split(every, len(every) * len(lags) // _CHUNK + 1):
            for _ in range(100):
                theta = thetas[at]
                m = last[at] + lags[:, None]
                value, slope = term(theta)
                part, part_slope = term(m * theta)
                step = (value - target[at] - shares @ (m * part)) / (
                    slope - shares @ (m * m * part_slope)
                )
                thetas[at] = np.maximum(theta - step, theta / 4)
                if not len(at := at[np.abs(step) >= 1e-7 * thetas[at]]):
                    break
    return thetas

"""The Bradley–Terry posterior's mode and curvature, or the likelihood's, by Fisher scoring."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from rankdepth.arrays import Floats
from rankdepth.errors import InputError
from rankdepth.inference.priors import Prior
from rankdepth.models.bradley_terry.link import Link
from rankdepth.models.bradley_terry.spec import PairwiseSpec


class Peak(NamedTuple):
    """A normal approximation to the effects, at fixed scales."""

    effects: Floats
    #: The likelihood's Fisher information.
    information: Floats
    #: A square root of the covariance.
    root: Floats
    #: The scale of the strengths and that of the raters.
    scales: Floats
    settled: bool
    #: Laplace's approximation to the log marginal likelihood, up to a constant.
    evidence: float
    #: The likelihood's gradient, and its log.
    score: Floats
    log_likelihood: float

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Draws of the effects, a row each. Given enough, their mean and covariance are exact."""
        normal, root = rng.standard_normal((count, len(self.effects))), self.root.T
        if count >= 4 * len(self.effects):
            normal -= normal.mean(axis=0)
            # SciPy's own threads of linear algebra would compete with those of these products.
            root = np.linalg.solve(np.linalg.cholesky(normal.T @ normal / count).T, root)
        return self.effects + normal @ root


def posterior_peak(spec: PairwiseSpec) -> Peak:
    """The mode of the effects, with each scale at the mode of its approximate marginal."""
    blocks = [
        (name, spec.layout[part]) for name, part in (("scale", "item"), ("rater_spread", "rater"))
    ]
    scales = np.exp([spec.priors[name]["mu"] for name, _ in blocks])
    peak = _climb(spec, scales)
    for _ in range(50):
        effects, variance = peak.effects, (peak.root**2).sum(axis=1)
        scales = scales.copy()
        for i, (name, block) in enumerate(blocks[: 1 + bool(spec.n_raters)]):
            spread = variance[block].sum() - (peak.root[block].sum(axis=0) ** 2).sum() / len(
                effects[block]
            )
            informed = max(len(effects[block]) - 1 - spread / scales[i] ** 2, 0)
            scales[i] = scale_mode(np.sum(effects[block] ** 2), informed, spec.priors[name])
        if np.allclose(scales, peak.scales, rtol=2e-3):
            break
        peak = _climb(spec, scales, peak)

    # The update above holds the information fixed, which makes the scale too small on sparse votes.
    peaks, prior = [peak], spec.priors["scale"]

    def nearest(log_scale: float) -> Peak:
        return min(peaks, key=lambda each: abs(np.log(each.scales[0]) - log_scale))

    def downhill(log_scale: float) -> float:
        peaks.append(_climb(spec, np.array([np.exp(log_scale), scales[1]]), nearest(log_scale)))
        return ((log_scale - prior["mu"]) / prior["sigma"]) ** 2 / 2 - peaks[-1].evidence

    bounds = np.log(scales[0]) + np.array([-0.1, 1.5])
    return nearest(optimize.minimize_scalar(downhill, bounds=bounds, options={"xatol": 0.03}).x)


def likelihood_peak(spec: PairwiseSpec) -> Peak:
    """The maximum likelihood estimate and its asymptotic covariance."""
    try:
        peak = _climb(spec, None)
    except linalg.LinAlgError:
        peak = None
    if peak is None or not peak.settled or np.abs(peak.root).max() > 300:
        raise InputError(
            "No maximum likelihood estimate exists: the ties, the order effect or a covariate "
            "can explain some votes perfectly, or repeat another term. Fit with "
            '"laplace" or "nuts".'
        )
    return peak


def scale_mode(squares: float, informed: float, prior: Prior) -> float:
    """MacKay's update, with a log-normal prior: `informed` effects have these summed squares."""
    log_scale = np.linspace(-8, 8, 4001) * max(prior["sigma"], 1) + prior["mu"]
    pull = squares * np.exp(-2 * np.clip(log_scale, -300, 300)) - informed
    return float(
        np.exp(np.interp(0, (log_scale - prior["mu"]) / prior["sigma"] ** 2 - pull, log_scale))
    )


def _prior(spec: PairwiseSpec, scales: Floats | None) -> tuple[Floats, Floats]:
    """The effects' prior mean and precision. Items and raters are held to sum to zero."""
    place, size = spec.layout, spec.layout["rater"].stop
    mean, precision = np.zeros(size), np.zeros(size)
    if scales is not None:
        fixed = slice(place["term"].start, place["link"].stop)
        mean[fixed], precision[fixed] = spec.fixed_priors[:, 0], spec.fixed_priors[:, 1] ** -2
        precision[place["item"]], precision[place["rater"]] = scales**-2.0
    matrix = np.diag(precision)
    matrix[place["item"], place["item"]] += 1
    matrix[place["rater"], place["rater"]] += 1e5
    return mean, matrix


def _climb(spec: PairwiseSpec, scales: Floats | None, near: Peak | None = None) -> Peak:
    """From zero, or from the peak at other scales, where the likelihood is already known."""
    mean, precision = _prior(spec, scales)

    def likelihood(point: Floats) -> float:
        link, gap, sharpness = _predict(spec, point)
        chances = link.chances(gap * sharpness)[:, : spec.observed.shape[1]]
        return float(np.sum(spec.observed * np.log(np.maximum(chances, 1e-300))))

    def prior(point: Floats) -> float:
        return float(-(point - mean) @ precision @ (point - mean) / 2)

    effects = near.effects if near else np.zeros(len(mean))
    score, information = (near.score, near.information) if near else _score(spec, effects)
    fit = near.log_likelihood if near else likelihood(effects)
    for _ in range(100):
        factor = linalg.cholesky(information + precision, check_finite=False)
        step = linalg.cho_solve(
            (factor, False), score - precision @ (effects - mean), check_finite=False
        )
        if settled := bool(np.abs(step).max() < (1e-7 if scales is None else 1e-3)):
            # Over so short a step, the log-likelihood is a parabola.
            fit += step @ (score - information @ step / 2)
            effects, score = effects + step, score - information @ step
            break
        base = fit + prior(effects)
        while (fit := likelihood(effects + step)) + prior(effects + step) < base - 1e-9 * abs(base):
            if np.abs(step := step / 2).max() <= 1e-9:
                break
        effects = effects + step
        score, information = _score(spec, effects)
    root = linalg.lapack.dtrtri(factor)[0]
    scales = np.ones(2) if scales is None else scales
    # The penalty that holds the strengths' mean at zero gives that direction its own precision.
    prior_volume = (spec.n_items - 1) * np.log(scales[0]) - np.log(
        spec.n_items + scales[0] ** -2
    ) / 2
    evidence = fit + prior(effects) - np.log(np.diag(factor)).sum() - prior_volume
    return Peak(effects, information, root, scales, settled, evidence, score, fit)


def _predict(spec: PairwiseSpec, effects: Floats) -> tuple[Link, Floats, Floats]:
    """The link, and by row the gap and the discrimination that multiplies it."""
    place = spec.layout
    gap = effects[spec.a] - effects[spec.b] + spec.design @ effects[place["term"]]
    sharpness = 1 + effects[place["rater"]][spec.rater] if spec.n_raters else np.ones(len(gap))
    return Link(spec.grades, np.exp(np.clip(effects[place["link"]], -30, 300))), gap, sharpness


def _score(spec: PairwiseSpec, effects: Floats) -> tuple[Floats, Floats]:
    (link, gap, sharpness), place = _predict(spec, effects), spec.layout
    own = link.slopes(spec, (gap * sharpness)[None], np.ones(1))
    columns = [
        spec.a,
        spec.b,
        *(np.full(len(gap), i) for i in range(spec.n_items, place["term"].stop)),
    ]
    values = [sharpness, -sharpness, *(spec.design.T * sharpness)]
    if spec.n_raters:
        columns, values = [*columns, place["rater"].start + spec.rater], [*values, gap]
    size, at, column, slope = len(effects), place["link"], np.array(columns), np.array(values)

    def by_effect(by_row: Floats) -> Floats:
        return np.bincount(column.ravel(), (slope * by_row).ravel(), size)

    score, information = by_effect(own.pull), np.zeros((size, size))
    for other, its_slope in zip(column, slope, strict=True):
        products = slope * (its_slope * own.weight)
        np.add.at(information.ravel(), (column * size + other).ravel(), products.ravel())
    information[:, at] = np.reshape([by_effect(each) for each in own.cross.T], (-1, size)).T
    information[at] = information[:, at].T
    score[at], information[at, at] = own.score, own.information
    return score, information

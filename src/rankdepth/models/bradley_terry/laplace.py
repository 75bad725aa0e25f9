"""The Bradley–Terry posterior's mode and curvature, or the likelihood's, by Fisher scoring."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse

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

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Draws of the effects, a row each. Given enough, their mean and covariance are exact."""
        normal, root = rng.standard_normal((count, len(self.effects))), self.root.T
        if count >= 4 * len(self.effects):
            normal -= normal.mean(axis=0)
            root = linalg.solve_triangular(linalg.cholesky(normal.T @ normal / count), root)
        return self.effects + normal @ root


def posterior_peak(spec: PairwiseSpec) -> Peak:
    """The mode of the effects, with each scale at the mode of its approximate marginal."""
    blocks = [
        (name, spec.layout[part]) for name, part in (("scale", "item"), ("rater_spread", "rater"))
    ]
    scales = np.exp([spec.priors[name]["mu"] for name, _ in blocks])
    effects = np.zeros(spec.layout["rater"].stop)
    for _ in range(50):
        peak = _climb(spec, effects, scales)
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

    # The update above holds the information fixed, which makes the scale too small on sparse votes.
    peaks, prior = [peak], spec.priors["scale"]

    def downhill(log_scale: float) -> float:
        peaks.append(_climb(spec, peaks[-1].effects, np.array([np.exp(log_scale), scales[1]])))
        return ((log_scale - prior["mu"]) / prior["sigma"]) ** 2 / 2 - peaks[-1].evidence

    bounds = np.log(scales[0]) + np.array([-0.1, 1.5])
    best = optimize.minimize_scalar(downhill, bounds=bounds, options={"xatol": 0.03}).x
    return min(peaks, key=lambda each: abs(np.log(each.scales[0]) - best))


def likelihood_peak(spec: PairwiseSpec) -> Peak:
    """The maximum likelihood estimate and its asymptotic covariance."""
    try:
        peak = _climb(spec, np.zeros(spec.layout["rater"].stop), None)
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


def _climb(spec: PairwiseSpec, effects: Floats, scales: Floats | None) -> Peak:
    mean, precision = _prior(spec, scales)

    def height(point: Floats) -> float:
        link, gap, sharpness = _predict(spec, point)
        chances = link.chances(gap * sharpness)[:, : spec.observed.shape[1]]
        likelihood = np.sum(spec.observed * np.log(np.maximum(chances, 1e-300)))
        return float(likelihood - (point - mean) @ precision @ (point - mean) / 2)

    settled = False
    for _ in range(100):
        score, information = _score(spec, effects)
        factor = linalg.cholesky(information + precision, check_finite=False)
        step = linalg.cho_solve(
            (factor, False), score - precision @ (effects - mean), check_finite=False
        )
        if settled := bool(np.abs(step).max() < (1e-7 if scales is None else 1e-3)):
            effects = effects + step
            break
        base = height(effects)
        while height(effects + step) < base - 1e-9 * abs(base) and np.abs(step).max() > 1e-9:
            step /= 2
        effects = effects + step
    root = linalg.lapack.dtrtri(factor)[0]
    scales = np.ones(2) if scales is None else scales
    # The penalty that holds the strengths' mean at zero gives that direction its own precision.
    prior_volume = (spec.n_items - 1) * np.log(scales[0]) - np.log(
        spec.n_items + scales[0] ** -2
    ) / 2
    evidence = height(effects) - np.log(np.diag(factor)).sum() - prior_volume
    return Peak(effects, information, root, scales, settled, evidence)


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
    structure = np.ravel(columns, "F"), np.arange(len(gap) + 1) * len(columns)

    def jacobian(weight: Floats | float) -> sparse.csr_array:
        data = np.ravel(np.multiply(values, weight), "F")
        return sparse.csr_array((data, *structure), shape=(len(gap), len(effects)))

    slopes = jacobian(1.0).T
    score, at = slopes @ own.pull, place["link"]
    information = (slopes @ jacobian(own.weight)).toarray()
    information[:, at] = slopes @ own.cross
    information[at] = information[:, at].T
    score[at], information[at, at] = own.score, own.information
    return score, information

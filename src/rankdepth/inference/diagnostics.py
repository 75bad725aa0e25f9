"""Whether a sample can be trusted: R-hat, effective sample size, and the sampler's own signs.

R-hat and the sample sizes are rank-normalised (Vehtari and others 2021). They equal ArviZ's, which
loops over the variables and takes a second to import.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from scipy import fft
from scipy.special import ndtri

from rankdepth.arrays import Floats
from rankdepth.errors import counted
from rankdepth.findings import Finding, Warn
from rankdepth.ranks import average_ranks

MAX_R_HAT = 1.01
MIN_ESS = 400
MIN_E_BFMI = 0.3
MAX_PARETO_K = 0.7
#: Above this, chains are stuck apart, and need a new start.
_NEAR_R_HAT = 1.2
MAX_TREE_DEPTH = 10
#: The share of draws that may reach that limit.
MAX_DEEP_SHARE = 0.1


@dataclass(frozen=True)
class Diagnostics:
    """The worst R-hat and effective sample size of a fit, and the variables that have them."""

    r_hat: float | None
    r_hat_variable: str
    ess: float
    ess_variable: str
    divergences: int
    chains: int
    draws: int
    #: The lowest of any chain. It is low when the sampler cannot reach the posterior's tails.
    e_bfmi: float = 1.0
    #: The share of draws whose path was cut short at the greatest tree depth.
    max_tree_depth_share: float = 0.0
    #: The variables that hold a NaN.
    not_a_number: tuple[str, ...] = ()
    #: Whether the draws were resampled by weight. They form no chains, and so have no R-hat.
    independent: bool = False
    #: The shape of those weights' tail.
    pareto_k: float | None = None

    @property
    def faults(self) -> list[str]:
        """What is wrong with the sample, in plain words."""
        faults = [f"some draws of {name} are not numbers" for name in self.not_a_number]
        if self.r_hat is None and not self.independent:
            faults.append("one chain cannot show whether it has converged")
        elif self.r_hat and self.r_hat > MAX_R_HAT:
            faults.append(
                f"the chains disagree on {self.r_hat_variable} "
                f"(R-hat {self.r_hat:.3f}, above {MAX_R_HAT})"
            )
        if self.ess < MIN_ESS:
            faults.append(
                f"{self.ess_variable} has too few independent draws "
                f"(effective sample size {self.ess:.0f}, below {MIN_ESS})"
            )
        if self.pareto_k is not None and not self.pareto_k <= MAX_PARETO_K:
            faults.append(
                f"a few draws carry the weight (Pareto k {self.pareto_k:.2f}, above {MAX_PARETO_K})"
            )
        if self.divergences:
            faults.append(
                "the sampler could not follow the posterior everywhere "
                f"({counted(self.divergences, 'divergence')})"
            )
        if self.e_bfmi < MIN_E_BFMI:
            faults.append(
                f"the sampler moves too slowly into the tails (E-BFMI {self.e_bfmi:.2f}, "
                f"below {MIN_E_BFMI})"
            )
        if self.max_tree_depth_share > MAX_DEEP_SHARE:
            faults.append(
                f"the sampler's path was cut short in {self.max_tree_depth_share:.0%} of the draws "
                f"(tree depth {MAX_TREE_DEPTH})"
            )
        return faults

    @property
    def needs_only_draws(self) -> bool:
        """Whether it fails in a way that longer chains would mend."""
        settled = replace(self, r_hat=1.0, ess=MIN_ESS)
        return bool(self.faults) and not settled.faults and (self.r_hat or np.inf) < _NEAR_R_HAT

    @property
    def findings(self) -> list[Finding]:
        """The warning that the faults call for, if any."""
        advice = "Try more draws, tune and chains, or a target_accept nearer 1."
        faults = "; ".join(self.faults)
        return [Warn.UNCONVERGED(f"Do not trust this fit: {faults}. {advice}")] if faults else []

    def to_dict(self) -> dict[str, Any]:
        """The figures and the verdict, as a result records them."""
        return asdict(self) | {"converged": not self.faults}


def diagnose(posterior: xr.Dataset, stats: xr.Dataset) -> Diagnostics:
    """Check every variable, with rank-normalised R-hat and both bulk and tail sample size."""
    chains, draws = posterior.sizes["chain"], posterior.sizes["draw"]
    columns = []
    names = []
    broken = []
    for name, variable in posterior.items():
        values = variable.transpose("chain", "draw", ...).values.reshape(chains, draws, -1)
        values = np.clip(values.astype(float), -1e100, 1e100)
        if np.isnan(values).any():
            broken.append(str(name))
            values = np.where(np.isnan(values), np.median(np.nan_to_num(values), (0, 1)), values)
        # A depth that is known for certain is constant, and has no R-hat.
        columns.append(values[..., np.ptp(values, axis=(0, 1)) > 0].transpose(2, 0, 1))
        names += [str(name)] * len(columns[-1])
    table = np.ascontiguousarray(np.concatenate([np.empty((0, chains, draws)), *columns]))
    parts = np.array_split(table, table.size // 1_000_000 + 1)
    found = np.hstack([[[1], [chains * draws]], *(r_hat_and_ess(p) for p in parts if len(p))])
    worst, fewest = int(np.nanargmax(found[0])), int(np.nanargmin(found[1]))
    return Diagnostics(
        min(float(found[0, worst]), 1e6) if chains > 1 else None,
        ["", *names][worst],
        float(found[1, fewest]),
        ["the posterior", *names][fewest],
        int(stats["diverging"].sum()),
        chains,
        draws,
        _e_bfmi(stats["energy"].values) if "energy" in stats else 1.0,
        float(np.mean(stats.get("tree_depth", 0) >= MAX_TREE_DEPTH)),
        tuple(broken),
    )


def worst_of(every: Sequence[Diagnostics]) -> Diagnostics:
    """The worst figures of several samples, and the sum of their divergences."""
    fewest = min(every, key=lambda each: each.ess)
    return replace(
        max(every, key=_doubt),
        ess=fewest.ess,
        ess_variable=fewest.ess_variable,
        divergences=sum(each.divergences for each in every),
        e_bfmi=min(each.e_bfmi for each in every),
        max_tree_depth_share=max(each.max_tree_depth_share for each in every),
        pareto_k=max((x.pareto_k for x in every if x.pareto_k is not None), default=None),
        not_a_number=tuple(dict.fromkeys(name for each in every for name in each.not_a_number)),
    )


def _doubt(checks: Diagnostics) -> float:
    """R-hat. Independent draws need none, and one chain, which has none, is worst."""
    if checks.r_hat:
        return checks.r_hat
    return 0.0 if checks.independent else np.inf


def _e_bfmi(energy: Floats) -> float:
    steps = np.mean(np.diff(energy, axis=1) ** 2, axis=1)
    return float(np.nan_to_num(steps / np.maximum(energy.var(axis=1), 1e-300)).min())


def r_hat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """The greater of the bulk's and the tails' R-hat, and the least of their sample sizes.

    The draws are by variable, chain and draw.
    """
    half = draws.shape[2] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    folded = np.abs(split - np.median(split, axis=(1, 2), keepdims=True))
    bulk = _normal_scores(split)
    tails = np.quantile(draws, [0.05, 0.95], (1, 2), keepdims=True)
    with np.errstate(all="ignore"):
        sizes = [_ess(x) for x in (bulk, *(split <= tails).astype(float))]
        return np.fmax(_r_hat(bulk), _r_hat(_normal_scores(folded))), np.fmin.reduce(sizes)


def _normal_scores(draws: Floats) -> Floats:
    ranks = average_ranks(-draws.reshape(len(draws), -1))
    return ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(draws.shape)


def _variances(draws: Floats) -> tuple[Floats, Floats]:
    """Within the chains, and in all."""
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    n = draws.shape[2]
    return within, within * (n - 1) / n + draws.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(draws: Floats) -> Floats:
    within, whole = _variances(draws)
    return np.sqrt(whole / within)


def _ess(draws: Floats) -> Floats:
    """Geyer's sum of the autocorrelations, in pairs, for as long as those fall and are positive."""
    _, chains, n = draws.shape
    within, whole = _variances(draws)
    length = fft.next_fast_len(2 * n, real=True)
    power = np.abs(fft.rfft(draws - draws.mean(axis=2, keepdims=True), length)) ** 2
    rho = 1 - (within[:, None] - fft.irfft(power.mean(axis=1), length) / n) / whole[:, None]
    rho[:, 0] = 1
    count = max((n - 1) // 2, 1)
    even = rho[:, : 2 * count : 2]
    pairs = rho[:, : 2 * count].reshape(-1, count, 2).sum(axis=2)
    stop = np.argmax((pairs <= 0) | (np.arange(count) == count - 1), axis=1)[:, None]
    total = np.sum(np.minimum.accumulate(pairs, axis=1) * (np.arange(count) < stop), axis=1)
    last, pair = (np.take_along_axis(x, stop, axis=1)[:, 0] for x in (even, pairs))
    tau = 2 * total - 1 + np.where(pair >= 0, last, np.maximum(last, 0))
    return chains * n / np.where(whole > 0, np.maximum(tau, 1 / np.log10(chains * n)), 1)

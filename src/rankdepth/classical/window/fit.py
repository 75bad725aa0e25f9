"""Sampath and Verducci's windowed MLE and stopping rule."""

from typing import Literal

from rankdepth.classical.window.estimate import N_SIMULATIONS, estimate_windows
from rankdepth.classical.window.result import WindowDepth
from rankdepth.data.rankings import Rankings


def window_depth(
    rankings: Rankings,
    *,
    window: int | float | Literal["auto", "adaptive"] | None = None,
    alpha: float = 0.05,
    weights: Literal["flat", "linear"] = "flat",
    null: Literal["computed", "simulated"] = "computed",
    n_simulations: int = N_SIMULATIONS,
    end: Literal["top", "bottom"] = "top",
    random_seed: int | None = 0,
) -> WindowDepth:
    """Estimate θ in a moving window, and find where it sinks into noise.

    The window that ends at stage j gives θ̂(j). The depth K* is the earliest stage with θ̂ above
    its 1 − `alpha` null quantile, after which at most a share `alpha` of stages are above theirs.
    That rule is fragile: read `p_noise` first, and prefer `bayes_depth` for the depth.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists. The curves are those of the first two, and `pairs` has every pair.
    window : int, float, "auto" or "adaptive", optional
        The window's width in stages, or as a share of them. "auto" takes the one width that best
        predicts the next stages. "adaptive" chooses one around each stage, with a simulated null.
        By default it is 20, or "auto" on lists that are shorter than two such windows.
    alpha : float
        The level of the threshold and of the stopping rule.
    weights : {"flat", "linear"}
        "linear" gives a window's earlier stages less weight, which lessens the bias.
    null : {"computed", "simulated"}
        How the threshold is found.
    n_simulations : int
        The number of unrelated pairs behind a simulated threshold.
    end : {"top", "bottom"}
        The end from which depth is counted.
    random_seed : int or None
        The seed, which breaks ties and simulates the threshold.

    Returns
    -------
    WindowDepth

    Examples
    --------
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> rd.window_depth(lists).p_noise
    0.0001
    """
    groups, settings = estimate_windows(
        rankings,
        window,
        alpha=alpha,
        weights=weights,
        end=end,
        random_seed=random_seed,
        null=null,
        n_simulations=n_simulations,
    )
    return WindowDepth.build(rankings, groups, settings)

"""`bayes_leaderboard`: from scores to the posterior of each model's mean."""

from typing import Any

from rankdepth.classical.leaderboard.fit import one_condition
from rankdepth.classical.leaderboard.means import check_links, check_scaling
from rankdepth.data.scores import Scores
from rankdepth.errors import check_number
from rankdepth.inference.fit import fit, plan_efforts, running, usual_attempts
from rankdepth.inference.priors import PriorOverrides, resolve_priors
from rankdepth.inference.user_models import UserModel, in_order, user_model, whose_model
from rankdepth.models.leaderboard.alike import alike_pairs
from rankdepth.models.leaderboard.model import LEADERBOARD_PRIORS, Board, sample_board
from rankdepth.models.leaderboard.result import BayesLeaderboard, BayesQuestionLeaderboard
from rankdepth.results.bayes import model_records


def bayes_leaderboard(
    scores: Scores,
    condition: Any = None,
    *,
    margin: float | None = None,
    priors: PriorOverrides = None,
    pymc_model: UserModel = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> BayesLeaderboard:
    """The posterior of each model's mean score on datasets like these, and of its rank.

    Parameters
    ----------
    scores : Scores
        The benchmark. Seeds are averaged, and some scores may be missing. Scores on datasets
        are scaled, and those by question or by fold keep their units.
    condition : optional
        Which condition to use, if there are several.
    margin : float, optional
        The gap in score within which two models are practically equal. By default 0.01, and for
        errors, times and other numbers in units of their own 1% of the best mean.
    priors : mapping or path, optional
        Another prior for `level` than the flat one of the model card.
    pymc_model : pymc.Model or callable, optional
        A model of your own with `score` over "model", or a function from the scores to one.
    draws, tune, chains, target_accept : optional
        The sampler's effort. By default the draws are exact, so only another prior or a model of
        your own needs `tune` and `target_accept`.
    random_seed : int or None
        The seed. None draws a fresh one.
    progressbar : bool
        Whether to show progress.

    Returns
    -------
    BayesLeaderboard

    Examples
    --------
    >>> import rankdepth as rd
    >>> board = rd.bayes_leaderboard(rd.simulate.benchmark().data, 0)  # doctest: +SKIP
    >>> board.p_best, board.p_better(1, 2)  # doctest: +SKIP
    """
    scores = one_condition(scores, condition)
    check_scaling(scores)
    check_links(scores)
    board = Board.of(scores)
    resolved = resolve_priors(LEADERBOARD_PRIORS, priors)
    margin = _usual_margin(board) if margin is None else check_number("margin", margin, -1e-300)
    used = whose_model(pymc_model, priors)
    model = None
    size = 2 * len(scores.models)
    efforts = plan_efforts(draws, tune, chains, target_accept, size, usual_attempts(0.9))
    waits = pymc_model is not None or resolved != LEADERBOARD_PRIORS
    with running(efforts, random_seed, progressbar and waits) as run:
        if pymc_model is None:
            sample = sample_board(board, resolved, run)
        else:
            labels = {"model": list(scores.models)}
            model = user_model(pymc_model, scores, [{"score": ("model",)}], labels)
            sample = fit(model, run, "leaderboard model")
    order = {dim: scores.cells[dim].values for dim in ("model", "dataset")}
    groups = sample.groups | {"posterior": in_order(sample.posterior, order)}
    settings = {"margin": margin, "engine": used, "random_seed": run.seed}
    records = model_records(used, model, resolved) | sample.records
    records["alike"] = alike_pairs(board.means.table) if scores.unit == "dataset" else []
    kind = BayesQuestionLeaderboard if scores.by_question else BayesLeaderboard
    return kind.build(scores, groups, settings, sample.findings, **records).holding(model)


def _usual_margin(board: Board) -> float:
    means = board.means
    best = float(means.mean[means.leaders[0]])
    like_accuracy = means.sign > 0 and 0 <= best <= 1
    return (
        0.01
        if board.scores.unit == "dataset" or means.of_shares or like_accuracy
        else abs(best) / 100
    )

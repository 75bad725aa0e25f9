"""Simulated evaluations and surveys: votes, ballots, scores and test results."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from rankdepth import limits
from rankdepth.arrays import Floats, Ints
from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.scores import Scores
from rankdepth.errors import InputError, RankdepthWarning, check_count, check_number, check_seed
from rankdepth.models.ratings.links import Davidson
from rankdepth.models.sensitivity.model import draw_residuals
from rankdepth.ranks import average_ranks, kendall_tau
from rankdepth.study.from_prior import Simulation


def survey(
    n_items: int = 20,
    n_raters: int = 30,
    votes_per_rater: int = 40,
    *,
    scale: float = 1.0,
    tie: float = 0.0,
    order_effect: float = 0.0,
    n_careless: int = 0,
    discrimination: ArrayLike = 1.0,
    random_seed: int | None = None,
) -> Simulation:
    """Votes on random pairs, from the Bradley–Terry model.

    Parameters
    ----------
    n_items, n_raters, votes_per_rater : int
        The survey's size.
    scale : float
        The standard deviation of the strengths, in log-odds.
    tie : float
        Davidson's weight of a tie. At 0 there are none.
    order_effect : float
        Side a's advantage, in log-odds.
    n_careless : int
        How many raters, from the first, guess.
    discrimination : array_like
        What the raters, or each of them, multiply the gaps by.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The votes, and the true strengths, ranks and discriminations.

    Examples
    --------
    >>> survey(5, 10, 20, random_seed=1).data.n_votes
    200
    """
    rng = np.random.default_rng(check_seed(random_seed))
    n = check_count("n_items", n_items, 2)
    size = check_count("n_raters", n_raters) * check_count("votes_per_rater", votes_per_rater)
    limits.check_limit("votes", size, limits.VOTES, "Simulate fewer.")
    strength = rng.normal(0, scale, n)
    sharpness = np.ones(n_raters) * np.asarray(discrimination, float)
    sharpness[: check_count("n_careless", n_careless, 0, n_raters)] = 0
    rater, a = np.arange(size) // votes_per_rater, rng.permutation(size) % n
    b = (a + rng.integers(1, n, size)) % n
    gap = (strength[a] - strength[b] + order_effect) * sharpness[rater]
    chances = Davidson(tie > 0).chances(gap, np.array([tie])).T
    outcome = (rng.random(size) > chances.cumsum(axis=0)[:-1]).sum(axis=0)
    frame = pd.DataFrame(
        {"a": a, "b": b, "outcome": np.array(["a", "b", "tie"])[outcome], "rater": rater}
    )
    votes = Comparisons.from_frame(frame)
    seen: Ints = votes.items.to_numpy()
    truth = {
        "strength": strength[seen] - strength[seen].mean(),
        "rank": average_ranks(strength[seen]),
    }
    return Simulation(votes, truth | {"discrimination": sharpness})


def verdicts(
    n_items: int = 8,
    n_questions: int = 100,
    votes_per_question: int = 12,
    *,
    scale: float = 1.0,
    question_sd: float = 0.0,
    cuts: Sequence[float] = (),
    random_seed: int | None = None,
) -> Simulation:
    """Votes on random pairs that share questions, as wins or as grades.

    Parameters
    ----------
    n_items, n_questions, votes_per_question : int
        The evaluation's size.
    scale, question_sd : float
        In log-odds, the standard deviations of the strengths, and of an item's on one question.
    cuts : sequence of float
        The cut points above 0, rising. Two give grades from −2 to 2, and none gives plain wins.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The votes, with the questions as groups, and the true strengths and ranks.

    Examples
    --------
    >>> verdicts(cuts=(0.4, 1.8), random_seed=1).data.n_votes
    1200
    """
    rng = np.random.default_rng(check_seed(random_seed))
    n = check_count("n_items", n_items, 2)
    each = check_count("votes_per_question", votes_per_question)
    size = check_count("n_questions", n_questions) * max(each, n)
    limits.check_limit("votes", size, limits.VOTES, "Simulate fewer.")
    if (np.diff(cuts, prepend=0) <= 0).any():
        raise InputError(f"cuts must rise from above 0; got {cuts!r}.")
    strength = rng.normal(0, scale, n)
    question = np.arange(n_questions).repeat(each)
    own = rng.normal(strength, question_sd, (n_questions, n))
    a = rng.permutation(len(question)) % n
    b = (a + rng.integers(1, n, len(a))) % n
    lead = rng.logistic(own[question, a] - own[question, b])
    frame = pd.DataFrame({"a": a, "b": b, "question_id": question})
    if len(cuts):
        frame["grade"] = np.sign(lead) * np.searchsorted(cuts, np.abs(lead))
    else:
        frame["outcome"] = np.where(lead > 0, "a", "b")
    votes = Comparisons.from_frame(frame)
    seen = strength[votes.items.to_numpy()]
    return Simulation(votes, {"strength": seen - seen.mean(), "rank": average_ranks(seen)})


def ballots(
    n_items: int = 10,
    n_ballots: int = 150,
    *,
    n_levels: int | None = None,
    scale: float = 1.0,
    random_seed: int | None = None,
) -> Simulation:
    """Ballots that rank every item, from the Plackett–Luce model.

    Parameters
    ----------
    n_items, n_ballots : int
        The survey's size.
    n_levels : int, optional
        Into how many tied levels, of equal size, a ballot sorts the items. By default none is tied.
    scale : float
        The standard deviation of the strengths, in log-odds.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The ballots, and the true strengths and ranks.

    Examples
    --------
    >>> ballots(6, 20, n_levels=3, random_seed=1).data
    Ballots: 20 ballots on 6 items
    """
    rng = np.random.default_rng(check_seed(random_seed))
    n = check_count("n_items", n_items, 2)
    limits.check_limit(
        "entries", n * check_count("n_ballots", n_ballots), limits.VOTES, "Use fewer."
    )
    strength = rng.normal(0, scale, n)
    levels = check_count("n_levels", n_levels or n, 2, n)
    place = (average_ranks(rng.gumbel(strength, size=(n_ballots, n))) - 1) * levels // n + 1
    frame = pd.DataFrame(place).rename_axis(index="ballot", columns="item").stack()
    truth = {"strength": strength - strength.mean(), "rank": average_ranks(strength)}
    return Simulation(Ballots.from_frame(frame.reset_index(name="place")), truth)


def questions(
    n_models: int = 6,
    n_questions: int = 500,
    *,
    n_datasets: int = 1,
    n_samples: int = 1,
    level: float = 1.0,
    model_sd: float = 0.5,
    difficulty_sd: float = 1.5,
    dataset_sd: float = 0.5,
    random_seed: int | None = None,
) -> Simulation:
    """Right and wrong answers, from a logistic model with a difficulty for each question.

    Parameters
    ----------
    n_models, n_questions, n_datasets : int
        The test's size. The questions are dealt among the datasets.
    n_samples : int
        The answers of a model to one question. The score is the share of them that are right.
    level, model_sd, difficulty_sd : float
        In log-odds: the mean ability, and the standard deviations of abilities and of difficulties.
    dataset_sd : float
        With several datasets, the standard deviation of a model's own effect on one.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The scores, and each model's true share correct and rank over all such questions.

    Examples
    --------
    >>> questions(3, 50, random_seed=1).data
    Scores of 3 models on 50 questions under 'all'
    """
    rng = np.random.default_rng(check_seed(random_seed))
    shape = check_count("n_models", n_models, 2), check_count("n_questions", n_questions, 2)
    limits.check_limit("scores", shape[0] * shape[1], limits.SCORE_CELLS, "Simulate fewer.")
    dataset = np.arange(n_questions) % check_count("n_datasets", n_datasets, 1, n_questions)
    ability = rng.normal(check_number("level", level), model_sd, (n_models, 1))
    dataset_sd *= n_datasets > 1
    own = rng.normal(ability, dataset_sd, (n_models, n_datasets))[:, dataset]
    chance = expit(own - rng.normal(0, difficulty_sd, n_questions))
    right = rng.binomial(check_count("n_samples", n_samples), chance) / n_samples
    table = pd.DataFrame(right).rename_axis(index="model", columns="question").stack()
    frame = table.reset_index(name="score")
    frame = frame.assign(dataset=dataset[frame["question"]]) if n_datasets > 1 else frame
    nodes, weights = np.polynomial.hermite_e.hermegauss(61)
    share = expit(ability + np.hypot(difficulty_sd, dataset_sd) * nodes) @ weights / weights.sum()
    truth = {"score": share, "rank": average_ranks(share)}
    return Simulation(Scores.from_frame(frame, question="question"), truth)


def benchmark(
    n_models: int = 10,
    n_datasets: int = 10,
    *,
    n_conditions: int = 2,
    n_seeds: int = 1,
    model_sd: float = 0.06,
    model_condition_sd: float = 0.03,
    dataset_sd: float = 0.1,
    dataset_condition_sd: float = 0.02,
    model_dataset_sd: float = 0.03,
    noise_sd: float = 0.03,
    seed_sd: float = 0.0,
    tail_df: float = 5.0,
    level: ArrayLike = 0.6,
    random_seed: int | None = None,
) -> Simulation:
    """Scores from the model of `bayes_sensitivity`.

    Parameters
    ----------
    n_models, n_datasets, n_conditions, n_seeds : int
        The table's size.
    model_sd, dataset_sd : float
        The standard deviations of the models' and the datasets' effects.
    model_condition_sd, dataset_condition_sd : float
        How much those effects differ between conditions.
    model_dataset_sd : float
        The scale of a model's own effect on a dataset.
    noise_sd, seed_sd : float
        The scales of the noise in a cell, and between its seeds.
    tail_df : float
        The degrees of freedom of the residuals' t distribution.
    level : array_like
        The mean score, in all conditions or in each.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The scores, the models' true ones, and the true τ of the first two conditions.

    Examples
    --------
    >>> benchmark(n_conditions=3, random_seed=1).data.conditions
    [0, 1, 2]
    """
    rng = np.random.default_rng(check_seed(random_seed))
    sizes = {"condition": n_conditions, "model": n_models, "dataset": n_datasets, "seed": n_seeds}
    shape = [
        check_count(f"n_{name}s", size, 1 if name == "seed" else 2) for name, size in sizes.items()
    ]
    limits.check_limit("scores", np.prod(shape, dtype=float), limits.SCORE_CELLS, "Simulate fewer.")

    def effects(count: int, main_sd: float, by_condition_sd: float) -> Floats:
        by_condition = rng.normal(0, by_condition_sd, (n_conditions, count))
        values = rng.normal(0, main_sd, count) + by_condition - by_condition.mean(axis=0)
        return values - values.mean(axis=1, keepdims=True)

    ability = np.reshape(level, (-1, 1)) + effects(n_models, model_sd, model_condition_sd)
    mean = ability[:, :, None] + effects(n_datasets, dataset_sd, dataset_condition_sd)[:, None]
    cells = mean + draw_residuals(model_dataset_sd, noise_sd, tail_df, tuple(shape[:3]), rng)
    return simulated_scores(cells[..., None] + rng.normal(0, seed_sd, shape), ability)


def simulated_scores(runs: Floats, ability: Floats) -> Simulation:
    """A simulated benchmark from arrays of your own.

    Parameters
    ----------
    runs : ndarray
        The scores, by condition, model, dataset and seed.
    ability : ndarray
        The models' true scores, by condition and model.

    Returns
    -------
    Simulation
        The scores, the true ones, and the true τ of the first two conditions.

    Examples
    --------
    >>> runs = np.linspace(0, 1, 24).reshape(2, 3, 4, 1)
    >>> simulated_scores(runs, runs.mean(axis=(2, 3))).truth["tau"]
    1.0
    """
    names = ["condition", "model", "dataset", "seed"]
    index = pd.MultiIndex.from_product(map(range, runs.shape), names=names)
    frame = pd.DataFrame({"score": runs.ravel()}, index)
    truth = {"tau": float(kendall_tau(ability[:1], ability[1:2])[0]), "score": ability.ravel()}
    # These bounds leave the scores as they are, wherever they fall.
    with warnings.catch_warnings(action="ignore", category=RankdepthWarning):
        scores = Scores.from_frame(frame.reset_index(), low=0, high=1)
    return Simulation(replace(scores, findings=()), truth)

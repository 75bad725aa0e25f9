"""Inference on rankings: how deep lists agree, how items rank, and whether a leaderboard holds.

Names load on first use, so that importing the package and asking for help stay quick.
"""

from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

# This has to see a fork, however early that comes.
from rankdepth import forks as forks

if TYPE_CHECKING:
    from rankdepth import blocks as blocks
    from rankdepth import datasets as datasets
    from rankdepth.classical.bootstrap import RankSensitivity as RankSensitivity
    from rankdepth.classical.bootstrap import rank_sensitivity as rank_sensitivity
    from rankdepth.classical.elo.fit import elo as elo
    from rankdepth.classical.elo.raters import RaterProgress as RaterProgress
    from rankdepth.classical.elo.raters import rater_progress as rater_progress
    from rankdepth.classical.elo.result import Elo as Elo
    from rankdepth.classical.hall_schimek import HallSchimekDepth as HallSchimekDepth
    from rankdepth.classical.hall_schimek import hall_schimek_depth as hall_schimek_depth
    from rankdepth.classical.leaderboard.fit import leaderboard as leaderboard
    from rankdepth.classical.leaderboard.result import Leaderboard as Leaderboard
    from rankdepth.classical.overlap.result import Overlap as Overlap
    from rankdepth.classical.overlap.result import overlap as overlap
    from rankdepth.classical.window.fit import window_depth as window_depth
    from rankdepth.classical.window.result import WindowDepth as WindowDepth
    from rankdepth.comparing import compare as compare
    from rankdepth.data.ballots import Ballots as Ballots
    from rankdepth.data.ballots import read_ballots as read_ballots
    from rankdepth.data.comparisons import Comparisons as Comparisons
    from rankdepth.data.comparisons import read_comparisons as read_comparisons
    from rankdepth.data.peaks import read_peaks as read_peaks
    from rankdepth.data.penalties import order_from_penalties as order_from_penalties
    from rankdepth.data.penalties import penalties as penalties
    from rankdepth.data.penalties import stage_logpmf as stage_logpmf
    from rankdepth.data.ranking_files import read_ranking_groups as read_ranking_groups
    from rankdepth.data.ranking_files import read_rankings as read_rankings
    from rankdepth.data.rankings import Rankings as Rankings
    from rankdepth.data.scores import Scores as Scores
    from rankdepth.data.scores import read_scores as read_scores
    from rankdepth.errors import InputError as InputError
    from rankdepth.errors import RankdepthWarning as RankdepthWarning
    from rankdepth.inference.fit import sample_model as sample_model
    from rankdepth.loading import load as load
    from rankdepth.models.bradley_terry.against_elo import RatingComparison as RatingComparison
    from rankdepth.models.bradley_terry.fit import bradley_terry as bradley_terry
    from rankdepth.models.bradley_terry.model import (
        build_bradley_terry_model as build_bradley_terry_model,
    )
    from rankdepth.models.bradley_terry.result import BradleyTerry as BradleyTerry
    from rankdepth.models.depth.fit import bayes_depth as bayes_depth
    from rankdepth.models.depth.model import build_depth_model as build_depth_model
    from rankdepth.models.depth.result.comparison import DepthComparison as DepthComparison
    from rankdepth.models.depth.result.depth import BayesDepth as BayesDepth
    from rankdepth.models.depth.stage_distribution import stage_logp as stage_logp
    from rankdepth.models.depth.stage_distribution import stage_penalty as stage_penalty
    from rankdepth.models.depth_and_selection import DepthAndSelection as DepthAndSelection
    from rankdepth.models.depth_groups.fit import depth_by_group as depth_by_group
    from rankdepth.models.depth_groups.result import GroupDepths as GroupDepths
    from rankdepth.models.leaderboard.fit import bayes_leaderboard as bayes_leaderboard
    from rankdepth.models.leaderboard.result import BayesLeaderboard as BayesLeaderboard
    from rankdepth.models.leaderboard.result import (
        LeaderboardComparison as LeaderboardComparison,
    )
    from rankdepth.models.plackett_luce.fit import plackett_luce as plackett_luce
    from rankdepth.models.plackett_luce.model import (
        build_plackett_luce_model as build_plackett_luce_model,
    )
    from rankdepth.models.plackett_luce.result import PlackettLuce as PlackettLuce
    from rankdepth.models.rating_groups import ratings_by_group as ratings_by_group
    from rankdepth.models.ratings.two_sets import VotesComparison as VotesComparison
    from rankdepth.models.replicability.fit import replicability as replicability
    from rankdepth.models.replicability.model import (
        build_replicability_model as build_replicability_model,
    )
    from rankdepth.models.replicability.result import Replicability as Replicability
    from rankdepth.models.sensitivity.comparison import (
        SensitivityComparison as SensitivityComparison,
    )
    from rankdepth.models.sensitivity.fit import bayes_sensitivity as bayes_sensitivity
    from rankdepth.models.sensitivity.model import (
        build_sensitivity_model as build_sensitivity_model,
    )
    from rankdepth.models.sensitivity.result import BayesSensitivity as BayesSensitivity
    from rankdepth.results.base import Result as Result
    from rankdepth.results.by_group import by_group as by_group
    from rankdepth.results.groups import ByGroup as ByGroup
    from rankdepth.results.report import write_report as write_report
    from rankdepth.study import simulate as simulate
    from rankdepth.study.result import Study as Study
    from rankdepth.study.run import run_study as run_study

_NAMES = {
    "comparing": "compare",
    "data.comparisons": "Comparisons read_comparisons",
    "data.ranking_files": "read_rankings read_ranking_groups",
    "models.depth_groups.fit": "depth_by_group",
    "models.depth_groups.result": "GroupDepths",
    "models.depth_and_selection": "DepthAndSelection",
    "data.rankings": "Rankings",
    "data.scores": "Scores read_scores",
    "models.depth.fit": "bayes_depth",
    "models.depth.result.depth": "BayesDepth",
    "models.depth.result.comparison": "DepthComparison",
    "classical.hall_schimek": "HallSchimekDepth hall_schimek_depth",
    "classical.overlap.result": "Overlap overlap",
    "models.depth.model": "build_depth_model",
    "models.depth.stage_distribution": "stage_logp stage_penalty",
    "data.penalties": "order_from_penalties penalties stage_logpmf",
    "classical.window.fit": "window_depth",
    "classical.window.result": "WindowDepth",
    "errors": "InputError RankdepthWarning",
    "inference.fit": "sample_model",
    "loading": "load",
    "models.bradley_terry.fit": "bradley_terry",
    "models.rating_groups": "ratings_by_group",
    "results.by_group": "by_group",
    "results.groups": "ByGroup",
    "models.bradley_terry.result": "BradleyTerry",
    "models.bradley_terry.against_elo": "RatingComparison",
    "models.ratings.two_sets": "VotesComparison",
    "classical.elo.fit": "elo",
    "classical.elo.result": "Elo",
    "models.bradley_terry.model": "build_bradley_terry_model",
    "classical.elo.raters": "RaterProgress rater_progress",
    "results.base": "Result",
    "results.report": "write_report",
    "models.sensitivity.fit": "bayes_sensitivity",
    "models.sensitivity.result": "BayesSensitivity",
    "classical.bootstrap": "RankSensitivity rank_sensitivity",
    "models.sensitivity.comparison": "SensitivityComparison",
    "models.sensitivity.model": "build_sensitivity_model",
    "models.replicability.fit": "replicability",
    "models.replicability.result": "Replicability",
    "models.replicability.model": "build_replicability_model",
    "data.peaks": "read_peaks",
    "data.ballots": "Ballots read_ballots",
    "models.plackett_luce.fit": "plackett_luce",
    "models.plackett_luce.result": "PlackettLuce",
    "models.plackett_luce.model": "build_plackett_luce_model",
    "classical.leaderboard.fit": "leaderboard",
    "classical.leaderboard.result": "Leaderboard",
    "models.leaderboard.fit": "bayes_leaderboard",
    "models.leaderboard.result": "BayesLeaderboard LeaderboardComparison",
    "study.result": "Study",
    "study.run": "run_study",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
_MODULES = {"blocks": "blocks", "datasets": "datasets", "simulate": "study.simulate"}

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return metadata.version(__name__)
    if name in _MODULES:
        return import_module(f"{__name__}.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

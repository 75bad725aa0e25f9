"""Inference on rankings: how deep lists agree, how items rank, and whether a leaderboard holds.

Names load on first use, so that importing the package and asking for help stay quick.
"""

from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rankdepth import blocks as blocks
    from rankdepth import datasets as datasets
    from rankdepth.comparing import compare as compare
    from rankdepth.data.ballots import Ballots as Ballots
    from rankdepth.data.ballots import read_ballots as read_ballots
    from rankdepth.data.comparisons import Comparisons as Comparisons
    from rankdepth.data.comparisons import read_comparisons as read_comparisons
    from rankdepth.data.files.peaks import read_peaks as read_peaks
    from rankdepth.data.files.ranking_files import read_rankings as read_rankings
    from rankdepth.data.rankings import Rankings as Rankings
    from rankdepth.data.scores import Scores as Scores
    from rankdepth.data.scores import read_scores as read_scores
    from rankdepth.depth.comparison import DepthComparison as DepthComparison
    from rankdepth.depth.hall_schimek import HallSchimekDepth as HallSchimekDepth
    from rankdepth.depth.hall_schimek import hall_schimek_depth as hall_schimek_depth
    from rankdepth.depth.overlap.result import Overlap as Overlap
    from rankdepth.depth.overlap.result import overlap as overlap
    from rankdepth.depth.penalties import order_from_penalties as order_from_penalties
    from rankdepth.depth.penalties import penalties as penalties
    from rankdepth.depth.penalties import stage_logpmf as stage_logpmf
    from rankdepth.depth.replicability.fit import replicability as replicability
    from rankdepth.depth.replicability.model import (
        build_replicability_model as build_replicability_model,
    )
    from rankdepth.depth.replicability.result import Replicability as Replicability
    from rankdepth.depth.stages.fit import bayes_depth as bayes_depth
    from rankdepth.depth.stages.model import build_depth_model as build_depth_model
    from rankdepth.depth.stages.model import stage_logp as stage_logp
    from rankdepth.depth.stages.model import stage_penalty as stage_penalty
    from rankdepth.depth.stages.result import BayesDepth as BayesDepth
    from rankdepth.depth.window.fit import window_depth as window_depth
    from rankdepth.depth.window.result import WindowDepth as WindowDepth
    from rankdepth.errors import InputError as InputError
    from rankdepth.errors import RankdepthWarning as RankdepthWarning
    from rankdepth.inference.sampling import sample_model as sample_model
    from rankdepth.loading import load as load
    from rankdepth.pairwise.bradley_terry.fit import bradley_terry as bradley_terry
    from rankdepth.pairwise.bradley_terry.fit import ratings_by_group as ratings_by_group
    from rankdepth.pairwise.bradley_terry.model import (
        build_bradley_terry_model as build_bradley_terry_model,
    )
    from rankdepth.pairwise.bradley_terry.result import BradleyTerry as BradleyTerry
    from rankdepth.pairwise.comparison import RatingComparison as RatingComparison
    from rankdepth.pairwise.elo.fit import elo as elo
    from rankdepth.pairwise.elo.raters import RaterProgress as RaterProgress
    from rankdepth.pairwise.elo.raters import rater_progress as rater_progress
    from rankdepth.pairwise.elo.result import Elo as Elo
    from rankdepth.pairwise.plackett_luce.fit import plackett_luce as plackett_luce
    from rankdepth.pairwise.plackett_luce.model import (
        build_plackett_luce_model as build_plackett_luce_model,
    )
    from rankdepth.pairwise.plackett_luce.result import PlackettLuce as PlackettLuce
    from rankdepth.results.base import Result as Result
    from rankdepth.results.report import write_report as write_report
    from rankdepth.sensitivity.bootstrap import RankSensitivity as RankSensitivity
    from rankdepth.sensitivity.bootstrap import rank_sensitivity as rank_sensitivity
    from rankdepth.sensitivity.comparison import SensitivityComparison as SensitivityComparison
    from rankdepth.sensitivity.hierarchical.fit import bayes_sensitivity as bayes_sensitivity
    from rankdepth.sensitivity.hierarchical.model import (
        build_sensitivity_model as build_sensitivity_model,
    )
    from rankdepth.sensitivity.hierarchical.result import BayesSensitivity as BayesSensitivity
    from rankdepth.sensitivity.leaderboard.bayes import bayes_leaderboard as bayes_leaderboard
    from rankdepth.sensitivity.leaderboard.classical import Leaderboard as Leaderboard
    from rankdepth.sensitivity.leaderboard.classical import leaderboard as leaderboard
    from rankdepth.sensitivity.leaderboard.result import BayesLeaderboard as BayesLeaderboard
    from rankdepth.sensitivity.leaderboard.result import (
        LeaderboardComparison as LeaderboardComparison,
    )
    from rankdepth.study import simulate as simulate
    from rankdepth.study.result import Study as Study
    from rankdepth.study.run import run_study as run_study

_NAMES = {
    "comparing": "compare",
    "data.comparisons": "Comparisons read_comparisons",
    "data.files.ranking_files": "read_rankings",
    "data.rankings": "Rankings",
    "data.scores": "Scores read_scores",
    "depth.stages.fit": "bayes_depth",
    "depth.stages.result": "BayesDepth",
    "depth.comparison": "DepthComparison",
    "depth.hall_schimek": "HallSchimekDepth hall_schimek_depth",
    "depth.overlap.result": "Overlap overlap",
    "depth.stages.model": "build_depth_model stage_logp stage_penalty",
    "depth.penalties": "order_from_penalties penalties stage_logpmf",
    "depth.window.fit": "window_depth",
    "depth.window.result": "WindowDepth",
    "errors": "InputError RankdepthWarning",
    "inference.sampling": "sample_model",
    "loading": "load",
    "pairwise.bradley_terry.fit": "bradley_terry ratings_by_group",
    "pairwise.bradley_terry.result": "BradleyTerry",
    "pairwise.comparison": "RatingComparison",
    "pairwise.elo.fit": "elo",
    "pairwise.elo.result": "Elo",
    "pairwise.bradley_terry.model": "build_bradley_terry_model",
    "pairwise.elo.raters": "RaterProgress rater_progress",
    "results.base": "Result",
    "results.report": "write_report",
    "sensitivity.hierarchical.fit": "bayes_sensitivity",
    "sensitivity.hierarchical.result": "BayesSensitivity",
    "sensitivity.bootstrap": "RankSensitivity rank_sensitivity",
    "sensitivity.comparison": "SensitivityComparison",
    "sensitivity.hierarchical.model": "build_sensitivity_model",
    "depth.replicability.fit": "replicability",
    "depth.replicability.result": "Replicability",
    "depth.replicability.model": "build_replicability_model",
    "data.files.peaks": "read_peaks",
    "data.ballots": "Ballots read_ballots",
    "pairwise.plackett_luce.fit": "plackett_luce",
    "pairwise.plackett_luce.result": "PlackettLuce",
    "pairwise.plackett_luce.model": "build_plackett_luce_model",
    "sensitivity.leaderboard.classical": "Leaderboard leaderboard",
    "sensitivity.leaderboard.bayes": "bayes_leaderboard",
    "sensitivity.leaderboard.result": "BayesLeaderboard LeaderboardComparison",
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

# The public names. Type checkers read this file, and so does `lazy_loader` in __init__.py.

from . import blocks as blocks
from . import datasets as datasets
from .classical.bootstrap import RankSensitivity as RankSensitivity
from .classical.bootstrap import rank_sensitivity as rank_sensitivity
from .classical.elo.fit import elo as elo
from .classical.elo.raters import RaterProgress as RaterProgress
from .classical.elo.raters import rater_progress as rater_progress
from .classical.elo.result import Elo as Elo
from .classical.hall_schimek import HallSchimekDepth as HallSchimekDepth
from .classical.hall_schimek import hall_schimek_depth as hall_schimek_depth
from .classical.leaderboard.fit import leaderboard as leaderboard
from .classical.leaderboard.result import Leaderboard as Leaderboard
from .classical.overlap.result import Overlap as Overlap
from .classical.overlap.result import overlap as overlap
from .classical.window.fit import window_depth as window_depth
from .classical.window.result import WindowDepth as WindowDepth
from .comparing import compare as compare
from .data.ballots import Ballots as Ballots
from .data.ballots import read_ballots as read_ballots
from .data.comparisons import Comparisons as Comparisons
from .data.comparisons import read_comparisons as read_comparisons
from .data.peaks import read_peaks as read_peaks
from .data.penalties import order_from_penalties as order_from_penalties
from .data.penalties import penalties as penalties
from .data.penalties import stage_logpmf as stage_logpmf
from .data.ranking_files import read_ranking_groups as read_ranking_groups
from .data.ranking_files import read_rankings as read_rankings
from .data.rankings import Rankings as Rankings
from .data.scores import Scores as Scores
from .data.scores import read_scores as read_scores
from .errors import InputError as InputError
from .errors import RankdepthWarning as RankdepthWarning
from .inference.fit import sample_model as sample_model
from .loading import load as load
from .models.bradley_terry.against_elo import RatingComparison as RatingComparison
from .models.bradley_terry.fit import bradley_terry as bradley_terry
from .models.bradley_terry.model import (
    build_bradley_terry_model as build_bradley_terry_model,
)
from .models.bradley_terry.result import BradleyTerry as BradleyTerry
from .models.depth.fit import bayes_depth as bayes_depth
from .models.depth.model import build_depth_model as build_depth_model
from .models.depth.result.comparison import DepthComparison as DepthComparison
from .models.depth.result.depth import BayesDepth as BayesDepth
from .models.depth.stage_distribution import stage_logp as stage_logp
from .models.depth.stage_distribution import stage_penalty as stage_penalty
from .models.depth_and_selection import DepthAndSelection as DepthAndSelection
from .models.depth_groups.fit import depth_by_group as depth_by_group
from .models.depth_groups.result import GroupDepths as GroupDepths
from .models.leaderboard.fit import bayes_leaderboard as bayes_leaderboard
from .models.leaderboard.result import BayesLeaderboard as BayesLeaderboard
from .models.leaderboard.result import (
    LeaderboardComparison as LeaderboardComparison,
)
from .models.plackett_luce.fit import plackett_luce as plackett_luce
from .models.plackett_luce.model import (
    build_plackett_luce_model as build_plackett_luce_model,
)
from .models.plackett_luce.result import PlackettLuce as PlackettLuce
from .models.rating_groups import ratings_by_group as ratings_by_group
from .models.ratings.two_sets import VotesComparison as VotesComparison
from .models.replicability.fit import replicability as replicability
from .models.replicability.model import (
    build_replicability_model as build_replicability_model,
)
from .models.replicability.result import Replicability as Replicability
from .models.sensitivity.comparison import (
    SensitivityComparison as SensitivityComparison,
)
from .models.sensitivity.fit import bayes_sensitivity as bayes_sensitivity
from .models.sensitivity.model import (
    build_sensitivity_model as build_sensitivity_model,
)
from .models.sensitivity.result import BayesSensitivity as BayesSensitivity
from .results.base import Result as Result
from .results.by_group import by_group as by_group
from .results.groups import ByGroup as ByGroup
from .results.report import write_report as write_report
from .study import simulate as simulate
from .study.result import Study as Study
from .study.run import run_study as run_study

__version__: str

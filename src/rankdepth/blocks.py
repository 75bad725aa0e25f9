"""The blocks of the PyMC models, from which to build variants of them.

Each analysis has three: its data with their `coords`, its parameters, and its likelihood. Replace
one, and give the model to the analysis as `pymc_model`.
"""

from rankdepth.models.bradley_terry.model import contests, observe_votes, strength_gaps
from rankdepth.models.depth.model import fade_midpoint, observe_picks, spline_curve
from rankdepth.models.depth.picks import picks
from rankdepth.models.plackett_luce.model import observe_ballots
from rankdepth.models.replicability.model import observe_cells
from rankdepth.models.replicability.spec import rank_cells
from rankdepth.models.sensitivity.model import expected_scores, observe_scores, score_table

__all__ = [
    "contests",
    "expected_scores",
    "fade_midpoint",
    "observe_ballots",
    "observe_cells",
    "observe_picks",
    "observe_scores",
    "observe_votes",
    "picks",
    "rank_cells",
    "score_table",
    "spline_curve",
    "strength_gaps",
]

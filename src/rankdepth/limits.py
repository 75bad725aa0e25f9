"""The largest inputs that the package accepts. Past them it refuses at once."""

from rankdepth.errors import LimitError

FILE_BYTES = 2_000_000_000
RANKED_ITEMS = 10_000_000
LISTS = 100
REPLICABILITY_LISTS = 20
WINDOW = 5_000
BAYES_STAGES = 2_000_000
VOTES = 100_000_000
ELO_UPDATES = 100_000_000_000
BRADLEY_TERRY_EFFECTS = 5_000
SPARSE_EFFECTS = 2_000_000
MODELS = 5_000
#: Where every pair of models is tested.
PAIRED_MODELS = 500
CONDITIONS = 30
SENSITIVITY_EFFECTS = 20_000
SCORE_CELLS = 20_000_000
STUDY_FITS = 1_000_000
#: Each group of lists takes a few seconds.
GROUPS = 2_000
DENSE_VALUES = 200_000_000


def check_limit(what: str, size: float, limit: int, instead: str) -> None:
    """Refuse a size past its limit, and say what to do instead."""
    if size > limit:
        raise LimitError(f"Too many {what}: {size:,.0f}, and the limit is {limit:,}. {instead}")

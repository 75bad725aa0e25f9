"""A command's help, with its options in groups and the common ones first."""

from collections.abc import Mapping
from typing import Any

from typer.core import TyperCommand

from rankdepth.cli.options import FILE, SAMPLING

_COMMON = {
    "depth": "score ascending lists n_items end group",
    "replicate": "score ascending lists end at_least fdr",
    "rate": "rater group time order_effect method",
    "leaderboard": "lower_is_better question margin method",
    "sensitivity": "condition lower_is_better method",
}
_LISTS = {"The lists in the file": "item sign absolute list_column layout duplicates n_items group"}
_SCORES = {
    "The scores in the file": "model dataset question score condition seed metric use_metric rows "
    "low high drop_incomplete"
}
_OWN: Mapping[str, Mapping[str, str]] = {
    "depth": _LISTS,
    "replicate": _LISTS,
    "leaderboard": _SCORES,
    "sensitivity": _SCORES,
    "rate": {
        "Columns of votes": "winner loser a b outcome outcomes outcome_is grade score_a score_b "
        "wins_a wins_b ties count time_format neutral covariates",
        "Columns of ballots": "ballot item place best worst places items weight top_k",
        "Elo": "k home runs curve rounding start n_bootstrap resample",
        "Planning a survey": "plan_raters plan_votes rater_progress",
    },
}


class GroupedHelp(TyperCommand):
    """An option that no group names is one of the analysis."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write a section for each group."""
        if self.name not in _COMMON:
            return super().format_options(ctx, formatter)
        groups = {"Common options": f"{_COMMON[self.name]} out as_json help", **_OWN[self.name]}
        groups |= {"The analysis": "", "Sampling": " ".join(SAMPLING), "The file": " ".join(FILE)}
        sections: dict[str, list[Any]] = {title: [] for title in ("Arguments", *groups)}
        for each in self.get_params(ctx):
            own = (title for title, names in groups.items() if each.name in names.split())
            title = "Arguments" if each.param_type_name == "argument" else next(own, "The analysis")
            sections[title] += filter(None, [each.get_help_record(ctx)])
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)
        return None

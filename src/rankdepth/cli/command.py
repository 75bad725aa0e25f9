"""What all commands share: no option twice, and a help with the common options first."""

from collections.abc import Mapping
from typing import Any

from typer.core import TyperCommand

from rankdepth.cli.options import FILE, SAMPLING

_COMMON = {
    "depth": "item score ascending lists n_items end group",
    "replicate": "item score ascending lists end at_least fdr",
    "rate": "rater group time order_effect method",
    "leaderboard": "lower_is_better question margin method",
    "sensitivity": "condition lower_is_better method",
}
_LISTS = {"The lists in the file": "sign absolute list_column layout duplicates n_items group"}
_SCORES = {
    "The scores in the file": "model dataset question blank missing_code fold n_folds score "
    "condition seed metric use_metric rows low high higher_is_better drop_incomplete"
}
_OWN: Mapping[str, Mapping[str, str]] = {
    "depth": _LISTS,
    "replicate": _LISTS,
    "leaderboard": _SCORES,
    "sensitivity": _SCORES,
    "rate": {
        "Columns of votes": "winner loser a b outcome outcomes outcome_is grade score_a score_b "
        "ascending wins_a wins_b ties count time_format far_dates neutral covariates",
        "Columns of ballots": "ballot item place best worst places items rows zero weight top_k",
        "Elo": "k home runs curve rounding n_bootstrap resample",
        "Planning a survey": "plan_raters plan_votes rater_progress",
    },
}


class Command(TyperCommand):
    """In its help, an option that no group names is one of the analysis."""

    def parse_args(self, ctx: Any, args: list[str]) -> Any:
        """Refuse a second value of an option that takes one, which would replace the first."""
        order = self.make_parser(ctx).parse_args(list(args))[2]
        for each in order:
            if each.param_type_name == "option" and not each.multiple and order.count(each) > 1:
                ctx.fail(f"Give {'/'.join([*each.opts, *each.secondary_opts])} only once.")
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """The arguments as they are named, with no braces around them."""
        arguments = (each for each in self.params if each.param_type_name == "argument")
        return ["[OPTIONS]", *(str(each.metavar) for each in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write a section for each group."""
        if self.name not in _COMMON:
            return super().format_options(ctx, formatter)
        groups = {
            "Common options": f"{_COMMON[self.name]} out details as_json help",
            **_OWN[self.name],
        }
        groups |= {"The analysis": "", "Sampling": " ".join(SAMPLING), "The file": " ".join(FILE)}
        sections: dict[str, list[Any]] = {title: [] for title in ("Arguments", *groups)}
        for each in self.get_params(ctx):
            own = (title for title, names in groups.items() if each.name in names.split())
            if each.param_type_name == "argument":
                sections["Arguments"].append((each.metavar, getattr(each, "help", "")))
            else:
                sections[next(own, "The analysis")].append(each.get_help_record(ctx))
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)
        return None

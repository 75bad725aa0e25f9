"""Every flag, on every layout, acts or is refused."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

import rankdepth as rd

RNG = np.random.default_rng(0)
#: A value of each flag that differs from what the layouts below would get without it.
VALUES = {
    "item": "tag", "score": "other", "sign": "other", "list_column": "tag", "lists": "B,A",
    "group": "tag", "deeper": "p,q", "covariates": "other", "layout": "orders", "n_items": "900",
    "end": "bottom", "window": "7", "alpha": "0.2", "weights": "linear",
    "shape": "fade", "tail": "noise", "reference": "B", "floor": "2",
    "priors": "{priors}", "pymc_model": "m.py:f", "extra_forms": "m.py:f", "draws": "33",
    "tune": "44", "chains": "3", "target_accept": "0.7", "sep": ";", "skip": "2", "sheet": "s",
    "where": "tag=p", "ignore": "tag", "at_least": "2", "fdr": "0.2", "winner": "tag",
    "loser": "tag", "a": "tag", "b": "tag", "outcome": "tag", "outcomes": "a=tie",
    "outcome_is": "name", "grade": "other", "score_a": "other", "score_b": "other",
    "wins_a": "other", "wins_b": "other", "ties": "other", "count": "other", "rater": "tag",
    "time": "other", "time_format": "%Y-%d-%m", "far_dates": "drop", "neutral": "tag",
    "item_covariates": "{traits}", "ballot": "tag", "place": "other", "best": "tag", "worst": "tag",
    "places": "tag,other", "items": "tag,other", "zero": "first", "weight": "other", "k": "7",
    "home": "30", "runs": "3", "curve": "normal", "n_bootstrap": "3",
    "resample": "raters", "plan_raters": "9", "plan_votes": "90", "fit": "mle", "at": "2020-01-09",
    "varies_by": "rater", "tie_model": "half", "folds": "3", "condition": "tag", "model": "tag",
    "dataset": "tag", "question": "tag", "seed": "tag", "metric": "tag", "use_metric": "x",
    "low": "-5", "high": "5", "lower_is_better": "all", "higher_is_better": "all", "agg": "median",
    "margin": "0.2", "rows": "items", "fold": "tag", "n_folds": "4", "missing_code": "7",
}  # fmt: skip
#: These say what to do if a case arises, and have tests of their own on files in which it does.
IF_NEEDED = {
    "duplicates", "decimal", "encoding", "largest", "drop_incomplete", "far_dates", "zero",
    "random_seed", "progressbar", "out", "details", "as_json", "method", "help", "blank",
}  # fmt: skip


def with_spares(table):
    n = len(table)
    return table.assign(tag=np.resize([*"pqq"], n), other=RNG.integers(1, 9, n) * 1000 + 0.5)


def csv(table):
    return table.to_csv(index=False)


GENES = pd.DataFrame({"gene": [f"g{i}" for i in range(120)]})
WIDE = GENES.assign(A=RNG.normal(size=120), B=RNG.normal(size=120))
PAIRS = pd.DataFrame({"a": [*"xyzxyz"] * 5, "b": [*"yzxzxy"] * 5})
PAIRS["date"] = pd.date_range("2020", periods=30)
ORDERS = np.array([RNG.permutation(4) for _ in range(12)])
ROWS = pd.DataFrame(ORDERS[:, :3]).add_prefix("p")
ENTRIES = pd.DataFrame({"ballot": np.repeat(range(12), 3), "item": ORDERS[:, :3].ravel()})
BOARD = pd.DataFrame(RNG.random((4, 9)), [*"uvwx"]).add_prefix("d").rename_axis("model")
CELLS = BOARD.rename_axis(columns="dataset").stack().reset_index(name="rmse")
ANSWERS = CELLS.set_axis(["model", "question_id", "correct"], axis=1).round()
FOLDS = CELLS.set_axis(["model", "fold", "accuracy"], axis=1)


def lines(form, n=120):
    return "\n".join(form.format(i=i, s=9 * i, e=9 * i + 5, v=RNG.normal()) for i in range(n))


TAGGED = csv(WIDE.assign(tag=np.resize([*"pq"], 120)))
FILES = {f"{name}.csv": csv(with_spares(WIDE[["gene", name]])) for name in "AB"}
LISTS = {
    "columns of scores": ({"t.csv": TAGGED}, ""),
    "columns of items": ({"t.csv": csv(GENES.assign(B=GENES["gene"].to_numpy()[::-1]))}, ""),
    "a file each": (FILES, "--score A --score B"),
    "long": ({"t.csv": csv(WIDE.melt("gene", var_name="list"))}, ""),
    "groups": ({"t.csv": TAGGED}, "--group tag"),
    "runs": ({f"{name}.run": lines("1 Q0 d{i} {i} {v} t") for name in "AB"}, "--n-items 500"),
    "peaks": ({f"{name}.bed": lines("c\t{s}\t{e}\tp\t{v}") for name in "AB"}, ""),
    "JSON": ({"t.json": WIDE.to_json(orient="records")}, ""),
}
VOTES = {
    "winners": with_spares(PAIRS.rename(columns={"a": "winner", "b": "loser"})),
    "outcomes": with_spares(PAIRS.assign(outcome=RNG.choice(["a", "b", "tie"], 30))),
    "scores": with_spares(PAIRS.assign(score_a=RNG.integers(3, size=30), score_b=1)),
    "counts": with_spares(PAIRS.assign(wins_a=RNG.integers(1, 4, 30), wins_b=1, ties=1)),
    "grades": with_spares(PAIRS.assign(grade=RNG.integers(-2, 3, 30))),
    "places": with_spares(ENTRIES.assign(place=[1, 2, 3] * 12)),
    "choices": with_spares(ENTRIES.assign(best=[1, 0, 0] * 12)),
}
SCORES = {"long": with_spares(CELLS), "wide": BOARD.reset_index(), "questions": ANSWERS}
LAYOUTS = {
    **{(c, name): each for name, each in LISTS.items() for c in ("depth", "replicate")},
    **{("rate", name): ({"t.csv": csv(table)}, "") for name, table in VOTES.items()},
    ("rate", "a row each"): ({"t.csv": csv(ROWS)}, "--places p0,p1,p2"),
    ("rate", "PrefLib"): ({"t.soi": "3: 1,2,3\n2: 3,1\n1: 2,3,1\n"}, ""),
    **{("leaderboard", name): ({"t.csv": csv(x)}, "") for name, x in SCORES.items()},
    ("leaderboard", "folds"): ({"t.csv": csv(FOLDS)}, ""),
    **{("sensitivity", n): ({"s.csv": csv(x), "t.csv": csv(x)}, "") for n, x in SCORES.items()},
}
#: By layout, the flags whose value above says only what holds there anyway.
HOLDS = {
    "columns of items": {"layout"},
    "a file each": {"ignore"},
    "groups": {"group"},
    "long": {"lower_is_better", "ignore"},
    "wide": {"higher_is_better"},
    "questions": {"higher_is_better"},
    "folds": {"higher_is_better"},
}
METHODS = {
    "depth": ["window", "bayes"],
    "replicate": [None],
    "rate": ["elo", "bayes"],
    "leaderboard": ["classical", "bayes"],
    "sensitivity": ["bootstrap", "bayes"],
}
ANALYSES = (
    "bayes_depth depth_by_group replicability by_group window_depth elo bradley_terry "
    "plackett_luce leaderboard bayes_leaderboard rank_sensitivity bayes_sensitivity"
)
READERS = "read_rankings read_ranking_groups read_peaks read_comparisons read_ballots read_scores"
#: These act after the first analysis, and are tried on real fits below.
LATER = {"depth", "rater_progress", "plan_raters", "plan_votes", "deeper", "forecast", "anchor"}


class Reached(Exception):
    """What the command gives its first analysis."""


def described(data):
    if isinstance(data, dict):
        return {name: described(each) for name, each in data.items()}
    return repr((data.to_dataset().to_dict(), data.notes)) if hasattr(data, "notes") else repr(data)


def remembering(read):
    """A reader that reads once for each set of arguments. Most flags are not a reader's."""
    known = {}

    def remembered(*files, **options):
        if (key := repr((files, options))) not in known:
            try:
                known[key] = read(*files, **options)
            except rd.InputError as refusal:
                known[key] = refusal
        if isinstance(known[key], rd.InputError):
            raise known[key]
        return known[key]

    return remembered


@pytest.fixture
def reached(cli, monkeypatch):
    """The data and the options that reach the library, or None if the command refuses."""

    def analysis(*data, **options):
        raise Reached(list(map(described, data)), described(options))

    for name in ANALYSES.split():
        monkeypatch.setattr(rd, name, analysis, raising=False)
    for name in READERS.split():
        monkeypatch.setattr(rd, name, remembering(getattr(rd, name)))

    def run(*words):
        with warnings.catch_warnings(action="ignore"):
            try:
                done = cli(*words)
            except Reached as call:
                return call.args
        assert done.exit_code == 2
        return None

    return run


@pytest.mark.slow
@pytest.mark.parametrize(("command", "layout"), LAYOUTS)
def test_each_flag_acts_or_is_refused(reached, write, built_command, command, layout):
    if layout == "peaks":
        pytest.importorskip("bioframe")
    files, base = LAYOUTS[command, layout]
    spares = {"priors": write("", "p.toml"), "traits": write("i,v\nx,1\ny,2\nz,4\n", "i.csv")}
    words, ignored = [command, *(write(text, name) for name, text in files.items())], []
    for method in METHODS[command]:
        given = [*base.split(), *(["--method", method] if method else [])]
        usual = reached(*words, *given)
        assert usual
        for flag in built_command.commands[command].params:
            names = [*flag.opts, *flag.secondary_opts]
            if flag.param_type_name != "option" or flag.name in IF_NEEDED | LATER:
                continue
            value = [] if flag.is_flag else [VALUES[flag.name].format(**spares)]
            if flag.name == "rows" and command != "rate":
                value = ["datasets"]
            kept = given.copy()
            if names[0] in given and flag.name != "score":
                del kept[given.index(names[0]) : given.index(names[0]) + 2]
            # Of two opposite flags, one may say what holds anyway.
            if all(reached(*words, *kept, name, *value) == usual for name in names):
                ignored.append(flag.name)
    assert set(ignored) <= HOLDS.get(layout, set())


@pytest.mark.parametrize(
    ("layout", "flags", "key"),
    [
        ("winners", "--rater tag --rater-progress", "rater_progress"),
        ("winners", "--plan-votes 90", "plan"),
        ("winners", "--rater tag --plan-raters 4", "plan"),
        ("places", "--plan-votes 90", None),
        ("places", "--rater-progress", None),
        ("winners", "--plan-votes 90 --method elo", None),
        ("winners", "--rater tag --rater other", None),
        ("winners", "--anchor x --method elo", None),
        ("winners", "--at 2020-01-09 --no-drift", None),
        ("winners", "--tune 99", None),
    ],
)
def test_flags_that_act_late_or_clash(cli, write, layout, flags, key):
    done = cli("rate", write(csv(VOTES[layout])), "--fit", "laplace", *flags.split(), "--json")
    assert f'"{key}": {{' in done.stdout if key else done.exit_code == 2


def test_a_date_is_typed_as_the_files_dates_are(cli, write):
    table = VOTES["winners"].assign(date=PAIRS["date"].dt.strftime("%d/%m/%Y"))
    done = cli("rate", write(csv(table)), "--time-format", "%d/%m/%Y", "--at", "09/01/2020")
    assert done.stdout.startswith("At 2020-01-09")


def test_the_reference_holds_in_each_group(cli, root):
    path, words = root / "examples/simulated_markers.csv", "--group cluster --method window --json"
    usual, named, swapped = (
        json.loads(cli("depth", path, *f"{words} {flag}".split()).stdout)["window"]
        for flag in ("", "--reference donor_2", "--lists donor_2,donor_1")
    )
    assert usual != named == swapped


def test_a_method_past_its_limit_is_not_replaced(cli, root):
    done = cli("depth", root / "examples/simulated_lists.csv", "--draws", 200_000)
    assert (done.exit_code, done.stdout) == (2, "")
    assert "--method window" in done.stderr

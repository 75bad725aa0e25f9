"""Each command gives the numbers of the documented Python calls, with no options on either side."""

import inspect
import json

import pytest
import typer
from vote_designs import with_tastes

import rankdepth as rd
from rankdepth.cli.app import app


@pytest.fixture
def printed(cli):
    def run(*words):
        done = cli(*words, "--json")
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    return run


def assert_same(printed, **results):
    for name, result in results.items():
        assert printed[name] == result.to_dict(), name


@pytest.mark.slow
@pytest.mark.parametrize("n_rows", [400, 30])
def test_depth(printed, root, write, n_rows):
    lists = rd.read_rankings(root / "examples/simulated_lists.csv")
    path = write(lists.ranks.head(n_rows).add_prefix("rank_").to_csv())
    lists = rd.read_rankings(path)
    window, bayes = rd.window_depth(lists), rd.bayes_depth(lists)
    results = {"overlap": rd.overlap(lists), "comparison": rd.compare(window, bayes)}
    assert_same(printed("depth", path), bayes=bayes, window=window, **results)


@pytest.mark.slow
def test_depth_by_group(printed, root, write):
    lines = (root / "examples/simulated_markers.csv").read_text().splitlines()
    path = write("\n".join(line for line in lines if "B cells" not in line))
    groups = rd.read_ranking_groups(path, group="cluster")
    results = {"bayes": rd.depth_by_group(groups), "window": rd.by_group(rd.window_depth, groups)}
    assert_same(printed("depth", path, "--group", "cluster"), **results)


@pytest.mark.slow
def test_replicate(printed, root):
    fit = rd.replicability(rd.read_rankings(path := root / "examples/simulated_fade.csv"))
    assert_same(printed("replicate", path), replicability=fit)
    assert fit.with_fdr(0.01).select().equals(fit.select(0.01))
    assert len(fit.select(0.01)) < len(fit.select())


@pytest.mark.slow
@pytest.mark.parametrize("sd", [0, 1])
def test_rate(printed, write, sd):
    path = write(with_tastes(sd, 0)[0].rename(columns={"group": "rater"}).to_csv(index=False))
    votes, out = rd.read_comparisons(path), printed("rate", path)
    elo, bayes = rd.elo(votes), rd.bradley_terry(votes)
    assert_same(out, elo=elo, bayes=bayes, comparison=rd.compare(elo, bayes))
    assert out.get("varying") == (out["bayes"] if sd else None)


def test_rate_on_ballots(printed, root):
    ballots = rd.read_ballots(path := root / "examples/simulated_ballots.csv")
    elo, bayes = rd.elo(ballots), rd.plackett_luce(ballots)
    assert_same(printed("rate", path), elo=elo, bayes=bayes, comparison=rd.compare(elo, bayes))


def test_leaderboard(printed, root):
    path = root / "examples/simulated_scores.csv"
    scores = rd.read_scores(path, where="optimiser=Adam")
    results = {"classical": rd.leaderboard(scores), "bayes": rd.bayes_leaderboard(scores)}
    assert_same(printed("leaderboard", path, "--where", "optimiser=Adam"), **results)


@pytest.mark.slow
def test_sensitivity(printed, root):
    scores = rd.read_scores(path := root / "examples/simulated_scores.csv", condition="optimiser")
    results = {"bootstrap": rd.rank_sensitivity(scores), "bayes": rd.bayes_sensitivity(scores)}
    assert_same(printed("sensitivity", path, "--condition", "optimiser"), **results)


def test_study(printed, write, tmp_path):
    spec = write(
        'replicates = 2\n[designs.d]\nfunction = "multistage"\nn_items = 99\n'
        '[estimators.e]\nfunction = "window_depth"\n',
        "study.toml",
    )
    out = printed("study", spec, "--workers", 1)
    assert out["study"]["answer"] == rd.run_study(spec, workers=1).answer


@pytest.mark.parametrize(
    ("command", "functions"),
    [
        ("depth", "read_rankings bayes_depth window_depth"),
        ("replicate", "read_rankings replicability"),
        ("rate", "elo bradley_terry"),
        ("leaderboard", "leaderboard bayes_leaderboard"),
        ("sensitivity", "rank_sensitivity bayes_sensitivity"),
    ],
)
def test_the_help_shows_the_librarys_defaults(command, functions):
    signatures = [inspect.signature(getattr(rd, name)).parameters for name in functions.split()]
    for flag in typer.main.get_command(app).commands[command].params:
        own = next((each[flag.name].default for each in signatures if flag.name in each), None)
        if flag.default is not None and own is not None and flag.name != "method":
            assert str(flag.default) == str(own), flag.name

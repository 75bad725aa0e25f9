"""What a command prints by default, and what is kept if it stops early."""

import re

import pandas as pd
import pytest
import typer

import rankdepth as rd
from rankdepth.cli.app import app

FOOTER = "How the input was read:"
#: Elo follows the late run of 'b', and the Bayesian fit counts all votes alike.
LATE_RUN = "winner,loser\n" + "a,b\nb,c\na,c\nc,b\nc,a\n" * 20 + "b,a\n" * 8
ONE_RUN = "--runs", 1, "--fit", "laplace"


@pytest.fixture
def votes(root):
    return root / "examples/simulated_votes.csv"


def prose(done):
    """All that a run printed, but its tables and its notes on reading."""
    before, _, after = done.stdout.partition(FOOTER)
    paragraphs = [each for each in before.split("\n\n") if "\n" not in each.strip()]
    return " ".join([*paragraphs, after.partition("\n\n")[2], done.stderr])


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "rate arena_counts.csv --runs 2",
        "rate baboons.csv --runs 2",
        "rate international_results.csv --runs 2",
        "leaderboard geobench.csv",
        "leaderboard uea.csv",
    ],
)
def test_an_answer_on_a_real_file_is_short(cli, data, command):
    name, file, *flags = command.split()
    done = cli(name, data / file, *flags)
    assert done.exit_code == 0
    assert 30 < len(prose(done).split()) <= 120


def test_the_text_is_a_finding_a_line_a_table_and_the_reading(cli, votes):
    finding, line, table, reading, _ = cli("rate", votes).stdout.split("\n\n")
    data = rd.read_comparisons(votes)
    fit = rd.bradley_terry(data)
    assert finding == fit.statement
    assert line == rd.compare(rd.elo(data), fit, folds=0).answer
    assert table.split()[:3] == ["item", "rank", "rating"]
    assert reading.startswith(FOOTER)
    assert "Laplace" not in reading


def test_details_add_the_other_methods_and_the_choice_of_model(cli, votes):
    short, full = (cli("rate", votes, *flags).stdout for flags in ([], ["--details"]))
    assert full.startswith(short.partition(FOOTER)[0])
    for words in ("By Elo over 500 orders", "log loss", "The fit is by Laplace's method"):
        assert words in full
        assert words not in short
    assert "log loss" in cli("rate", votes, "--folds", 3).stdout


@pytest.mark.slow
def test_two_leaders_come_with_which_to_believe(cli, write, tmp_path):
    said = cli("rate", write(LATE_RUN), *ONE_RUN, "--details", "--out", tmp_path / "out").stdout
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert said.startswith("'a' has the highest rating")
    for text in (said, page.replace("&#39;", "'")):
        naming = [line for line in text.splitlines() if re.search("puts 'b'|'b' leads", line)]
        assert len(naming) == 2
        assert all("believe" in line.lower() for line in naming)


def test_elo_says_when_to_believe_its_second_leader():
    rows = [("a", "b")] * 60 + [("b", "a")] * 15
    frame = pd.DataFrame(rows, columns=["winner", "loser"]).assign(day=range(75))
    answer = rd.elo(rd.Comparisons.from_frame(frame, time="day")).answer
    assert "'a' leads" in answer
    assert "put 'b' first, which is to be believed only if strengths change" in answer


@pytest.mark.slow
@pytest.mark.parametrize("step", ["elo", "compare", "rater_progress"])
def test_a_run_that_is_stopped_keeps_what_was_ready(cli, votes, tmp_path, monkeypatch, step):
    def stopped(*_, **__):
        raise KeyboardInterrupt

    rd.write_report({"window": rd.elo(rd.read_comparisons(votes), runs=1)}, tmp_path)
    monkeypatch.setattr(rd, step, stopped, raising=False)
    done = cli("rate", votes, "--rater-progress", "--folds", 0, "--out", tmp_path)
    assert done.exit_code == 130
    assert done.stdout.startswith(rd.load(tmp_path / "bayes.nc").statement)
    assert "rank_low" in done.stdout
    assert (tmp_path / "elo.nc").exists() == (step == "rater_progress")
    assert "bayes_summary.csv" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not list(tmp_path.glob("window*"))


def test_a_fit_is_saved_before_its_figures_and_can_be_shown_later(
    cli, votes, tmp_path, monkeypatch
):
    def stopped(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("rankdepth.display.report.render_figure", stopped)
        assert f"Saved {tmp_path / 'bayes.nc'}" in cli("rate", votes, "--out", tmp_path).stderr
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["bayes.nc"]
    assert cli("show", tmp_path / "bayes.nc", "--out", tmp_path).exit_code == 0
    assert (tmp_path / "report.html").exists()
    assert cli("rate", votes, "--method", "elo", "--out", tmp_path).exit_code == 0
    assert not list(tmp_path.glob("bayes*"))


def test_a_file_in_the_way_of_the_finding_leaves_the_last_report_whole(cli, votes, tmp_path):
    cli("rate", votes, "--method", "elo", "--out", tmp_path)
    (tmp_path / "bayes_summary.csv").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cli("rate", votes, "--out", tmp_path).exit_code == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.slow
def test_the_report_opens_with_one_finding_one_figure_and_its_methods(cli, votes, tmp_path):
    cli("rate", votes, "--out", tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    opening, _, folded = page.partition("<details>")
    assert opening.count("<img") == 1
    assert opening.index("highest rating") < opening.index("<img") < opening.index("(1952)")
    assert "<table" not in opening
    assert "Elo ratings" in folded
    assert "Elo ratings" not in opening
    assert not (tmp_path / "elo_trajectory.png").exists()


@pytest.mark.slow
def test_what_a_flag_asks_for_is_printed_and_unfolded(cli, root, votes, tmp_path):
    said = cli("rate", votes, "--anchor", "apple=1000", "--folds", 0, "--out", tmp_path).stdout
    assert said.index("rank_low") < said.index("anchored:")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<details open>\n<summary>Further tables" in page
    board = "leaderboard", root / "examples/simulated_scores.csv", "--where", "optimiser=Adam"
    assert "p_equal" in cli(*board, "--margin", 0.02).stdout
    assert "p_equal" not in cli(*board).stdout


def test_the_line_on_elo_compares_the_two_rankings_as_they_stand(votes):
    data = rd.read_comparisons(votes)
    both = rd.compare(rd.elo(data), rd.bradley_terry(data), folds=0)
    observed = both.table["rating"].corr(both.table["elo_rating"], method="kendall")
    assert f"τ of {observed:.2f}." in both.answer
    assert f"true one, τ is {both.tau:.2f}" in both.details


def test_a_probability_from_few_draws_has_its_error(write):
    close = rd.read_comparisons(write("winner,loser\n" + "a,b\nb,a\na,c\nb,c\nc,a\n" * 30))
    few, many = (rd.bradley_terry(close, method="laplace", draws=n).answer for n in (10, 1000))
    assert "±" not in many
    assert re.search(r"best is \d+% ± \d%", few), few


def test_the_manual_names_every_option(root):
    pages = " ".join(path.read_text(encoding="utf-8") for path in root.glob("docs/*.md"))
    shown = set(re.findall(r"--[a-z][a-z-]*", pages))
    for command in typer.main.get_command(app).commands.values():
        options = [each for each in command.params if each.param_type_name == "option"]
        assert [x.name for x in options if not shown & {*x.opts, *x.secondary_opts}] == []

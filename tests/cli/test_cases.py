"""Files that once gave a wrong headline. They lie in `cases`, beside RANKDEPTH_DATA."""

import json

import pytest
from helpers import doubts_allowed

import rankdepth as rd

QUICK = " --method bayes --fit laplace --folds 0"


@pytest.fixture(autouse=True)
def among_the_cases(data, monkeypatch):
    if not (data.parent / "cases").is_dir():
        pytest.skip("there is no folder of cases beside RANKDEPTH_DATA")
    monkeypatch.chdir(data.parent / "cases")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("depth filtered_a.csv filtered_b.csv", "--n-items"),
        ("depth weak_a.run weak_b.run", "--n-items"),
        ("rate mistyped_year.csv --time date", "2042"),
        ("rate choice_index.csv", "--outcomes 0=a"),
        ("rate blank_places.csv --items Ann,Bob,Cy,Fringe", "--top-k"),
        ("rate club.pgn", "PGN is not read"),
        ("leaderboard blank_answers.csv", "43 of 'crashy'"),
        ("leaderboard two_filters.jsonl", "--where filter=strict"),
        ("leaderboard cv_folds.csv --dataset fold", "--n-folds 10"),
    ],
)
def test_it_stops_and_asks(cli, command, said):
    done = cli(*command.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert said in done.stderr


@pytest.mark.slow
@pytest.mark.usefixtures("blank_images")
@pytest.mark.parametrize(
    ("command", "leader"),
    [
        ("heavy_rater.csv", "A"),
        ("heavy_ballots.csv --places p1,p2,p3,p4 --rater rater", "A"),
        ("dated.csv", "New"),
        ("day_first.csv --time date --time-format %d/%m/%Y --at 01/09/2024", "New"),
        ("race_times.csv --score-a time_a --score-b time_b", "fast"),
        ("voters.csv --places first,second,third", "tea"),
        ("blank_places.csv --items Ann,Bob,Cy,Fringe --top-k", "Ann"),
        ("places_from_zero_tied.csv --ballot match --item player --place rank", "oak"),
        ("points_as_place.csv --ballot match --item player --place score", "oak"),
        ("column_per_ballot.csv", "oak"),
        ("survey_three_headers.csv --items Q4_1,Q4_2,Q4_3,Q4_4", "Q4_2"),
    ],
)
def test_the_right_item_leads(cli, tmp_path, command, leader):
    with doubts_allowed():
        assert cli("rate", *(command + QUICK).split(), "--out", tmp_path).exit_code == 0
        assert rd.load(tmp_path / "bayes.nc").summary().index[0] == leader


def rated(cli, folder, command):
    assert cli("rate", *command.split(), "--out", folder).exit_code == 0
    return rd.load(folder / "bayes.nc")


@pytest.mark.slow
@pytest.mark.usefixtures("blank_images")
def test_teams_grades_and_shares_give_their_ratings(cli, tmp_path):
    teams = "doubles.csv --winner winner1 --winner winner2 --loser loser1 --loser loser2"
    expected = {"oak": 254, "elm": 68, "fir": 57, "ash": 2, "yew": -141, "box": -240}
    most_likely = rated(cli, tmp_path, f"{teams} --method bayes --fit mle").ratings
    assert most_likely.to_dict() == pytest.approx(expected, abs=0.6)
    assert list(rated(cli, tmp_path, teams + QUICK).ratings.index) == list(expected)
    graded = rated(cli, tmp_path, "eleven_grades.csv" + QUICK)
    assert list(graded.ratings.index) == ["oak", "elm", "ash", "fir"]
    shares = "soft_preference.json --a system_1 --b system_2 --outcome preference"
    fit = rated(cli, tmp_path, shares + QUICK)
    found = [fit.win_probability(item, "box") for item in ("oak", "elm", "ash")]
    assert found == pytest.approx([0.54, 0.45, 0.21], abs=0.015)


def test_p_values_have_their_best_at_the_low_end():
    for name in ("p_values.csv", "log10_p.csv"):
        told = rd.read_rankings(name, ascending=True)
        assert rd.read_rankings(name).ranks.equals(told.ranks)


def test_swapped_alleles_oppose_nothing():
    lists = rd.read_rankings("alleles_a.tsv", "alleles_b.tsv", score="P", sign="BETA")
    strong = lists.scores[(lists.scores.abs() > 3).all(axis=1)]
    assert len(strong) > 30
    assert (strong.prod(axis=1) > 0).all()


@pytest.mark.parametrize(
    ("name", "score", "shared"), [("blocks", "2_scores", 0), ("peaks_table", "value", 9)]
)
def test_items_come_from_the_columns_that_belong_to_the_scores(name, score, shared):
    pytest.importorskip("bioframe")
    with doubts_allowed():
        lists = rd.read_rankings(f"{name}_a.csv", f"{name}_b.csv", score=score)
    assert (lists.ranks <= 10).all(axis=1).sum() == shared


def board(cli, command):
    return json.loads(cli("leaderboard", *command.split(), "--json").stdout)


@pytest.mark.parametrize(
    ("command", "bayes", "classical"),
    [
        ("rmse.csv", "'best' has", "'best' has"),
        ("mase.csv", "'best' has", "'best' has"),
        ("error_by_case.csv --question case --score wer", "'oak' has the lowest", "with 0.126"),
        ("id_case.csv", "'m1' gets", "93.3% on 120"),
        ("blank_answers.csv --blank wrong", "'strong' gets", "72.0%"),
        ("three_answers.csv", "'m1' gets", "'m1' gets"),
        ("all_right.csv", "All 3 models tie", "All 3 models tie"),
        ("cv_folds.csv --dataset fold --n-folds 10", "'linear' has", "corrected t test, p = 0.24"),
    ],
)
def test_the_leaderboards_headline(cli, command, bayes, classical):
    found = board(cli, command)
    assert found["answer"].startswith(bayes)
    assert classical in found["classical"]["answer"]


@pytest.mark.slow
def test_scores_on_other_questions_and_in_other_files(cli):
    def column(found, table, name):
        return [row[name] for row in found["classical"][table]]

    assert column(board(cli, "own_questions.csv"), "summary", "score") == [0.82, 0.51, 0.16]
    lead = board(cli, "question_bank.csv")["bayes"]["pairs"][0]
    assert [lead["low"], lead["high"]] == pytest.approx([0.22, 0.42], abs=0.02)
    assert "'Total' in total_row.csv, line 32" in board(cli, "total_row.csv")["warnings"][0]
    files = board(cli, "samples_oak.jsonl samples_elm.jsonl --question doc_id --score acc")
    assert column(files, "summary", "score") == [0.7875, 0.5]
    assert column(files, "pairs", "p_mcnemar") == pytest.approx([0.00007], abs=1e-5)

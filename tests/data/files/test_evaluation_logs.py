"""Scores as evaluation harnesses and cross-validation leave them."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rankdepth as rd
from rankdepth.findings import Question

RIGHT = {"oak": np.arange(30) % 5 > 0, "elm": np.arange(30) % 2 > 0}


def lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def harness(folder, model, task, metric="acc", filters=("none",), day=1):
    return lines(
        folder / f"org__{model}" / f"samples_{task}_2025-01-0{day}T10-11-12.123456.jsonl",
        (
            {"doc_id": i, "doc": {"q": i}, "target": "3", "filter": name, metric: float(right or j)}
            for j, name in enumerate(filters)
            for i, right in enumerate(RIGHT[model])
        ),
    )


def means(scores):
    return scores.cells["score"].mean("dataset").squeeze().to_series().to_dict()


def asked(read):
    with pytest.raises(Question) as raised:
        read()
    return raised.value.finding


def test_a_folder_for_each_model_and_a_file_for_each_task(tmp_path):
    tasks = {"arc_easy": "acc", "gsm8k": "exact_match"}
    paths = [
        harness(tmp_path, m, *task, day=i + 1)
        for i, m in enumerate(RIGHT)
        for task in tasks.items()
    ]
    scores = rd.read_scores(*paths)
    assert means(scores) == {"org__oak": 0.8, "org__elm": 0.5}
    assert set(scores.cells["within"].values) == set(tasks)
    assert "most right" in rd.leaderboard(scores).answer
    with pytest.raises(rd.InputError, match=r"2025-01-09.*again"):
        rd.read_scores(*paths, harness(tmp_path, "oak", "gsm8k", "exact_match", day=9))


def test_filters_are_asked_about_and_never_blended(tmp_path, cli):
    paths = [harness(tmp_path, model, "gsm8k", filters=("strict", "any")) for model in RIGHT]
    strict, loose = asked(lambda: rd.read_scores(*paths)).remedies
    assert means(rd.read_scores(*paths, **loose.options)) == {"org__oak": 1, "org__elm": 1}
    done = cli("leaderboard", *paths, *shlex.split(strict.flags))
    assert done.stdout.startswith("'org__oak' gets the most right")


@pytest.mark.parametrize("place", ["{}.csv", "{}/results.csv"])
@pytest.mark.parametrize("header", ["question_id,correct", "task,accuracy", "fold,f1"])
def test_a_file_for_each_model_is_named_after_itself_or_its_folder(tmp_path, place, header):
    paths = [tmp_path / place.format(model) for model in RIGHT]
    for path, right in zip(paths, RIGHT.values(), strict=True):
        path.parent.mkdir(exist_ok=True)
        path.write_text(header + "".join(f"\n{i},{right.mean():.1f}" for i in range(10)))
    assert means(rd.read_scores(*paths)) == pytest.approx({"oak": 0.8, "elm": 0.5})


def test_a_mistyped_file_is_not_taken_for_a_condition(tmp_path, cli):
    done = cli("leaderboard", harness(tmp_path, "oak", "t"), tmp_path / "elm.jsonl")
    assert "Cannot read" in done.stderr


def judgments(path, model, games, **more):
    records = (
        {
            "uid": f"q{i}",
            "judge": "j",
            "model": model,
            "games": [{"score": x} for x in pair],
            **more,
        }
        for i, pair in enumerate(games)
    )
    return lines(path, records)


def test_arena_hards_games_are_swapped_and_count_once_each(tmp_path):
    wins, split, lost = ("B>>A", "A>B"), ("A>B", "A>>B"), ("A>>B", "B=A")
    paths = [
        judgments(tmp_path / "1.jsonl", "oak", [wins] * 6 + [split] * 4 + [("A>B", None)]),
        judgments(tmp_path / "2.jsonl", "elm", [split] * 5 + [lost] * 5),
    ]
    scores = rd.read_scores(*paths)
    assert means(scores) == {"oak": 0.8, "elm": 0.375}
    assert any("three wins" in note for note in scores.notes)
    assert any("Dropped 1 judgment" in note for note in scores.notes)
    (both := tmp_path / "all.jsonl").write_text("".join(path.read_text() for path in paths))
    votes = rd.read_comparisons(both)
    assert votes.n_votes == 40
    assert sorted(set(votes.details["grade"])) == [-2, 0, 1, 2]
    assert list(rd.elo(votes).ratings.sort_values().index) == ["elm", "baseline", "oak"]


@pytest.mark.slow
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.none() | st.sampled_from(["A>B", "B>>A", "?", 3]), max_size=3) | st.none())
def test_a_judgment_counts_only_with_two_verdicts(tmp_path_factory, labels):
    good = [{"uid": q, "model": m, "games": [{"score": "A=B"}] * 2} for m in RIGHT for q in "ab"]
    odd = {"uid": "c", "model": "oak ", "games": labels and [x and {"score": x} for x in labels]}
    scores = rd.read_scores(lines(tmp_path_factory.mktemp("games") / "all.jsonl", [*good, odd]))
    whole = labels is not None and len(labels) == 2 and set(labels) <= {"A>B", "B>>A"}
    assert scores.cells["score"].shape == (1, 2, 2 + whole)


def test_win_rates_against_different_baselines_are_not_mixed(tmp_path):
    games = [("A>B", "A>B")] * 3
    paths = [judgments(tmp_path / f"{m}.jsonl", m, games, baseline=f"not {m}") for m in RIGHT]
    with pytest.raises(rd.InputError, match=r"baseline.*do not mix"):
        rd.read_scores(*paths)


def answers(**changes):
    rows = [(m, f"q{i}", float(x)) for m, right in RIGHT.items() for i, x in enumerate(right)]
    return pd.DataFrame(rows, columns=["model", "question_id", "correct"]).assign(**changes)


def test_a_blank_is_asked_about_in_a_frame_too():
    frame = answers(correct=lambda f: f["correct"].mask(f.index < 10))
    assert asked(lambda: rd.Scores.from_frame(frame)).code == "blank_answers"
    assert means(rd.Scores.from_frame(frame, blank="wrong"))["oak"] == 16 / 30
    assert means(rd.Scores.from_frame(frame, blank="missing"))["oak"] == 16 / 20
    errors = frame.rename(columns={"correct": "error"})
    assert means(rd.Scores.from_frame(errors, blank="wrong"))["oak"] == 26 / 30
    with pytest.raises(Question, match="Fill in"):
        rd.Scores.from_frame(errors.assign(error=5 * errors["error"]), blank="wrong")


def test_an_unknown_metric_is_asked_about():
    frame = answers().rename(columns={"correct": "hallucinated"})
    assert asked(lambda: rd.Scores.from_frame(frame)).code == "which_end"


def test_one_of_several_metrics_is_kept():
    frame = pd.concat(answers(metric=name) for name in ("f1", "wer")).rename(
        columns={"correct": "value"}
    )
    assert asked(lambda: rd.Scores.from_frame(frame)).code == "which_rows"
    assert (
        "'elm' has the lowest mean 'wer'"
        in rd.leaderboard(rd.Scores.from_frame(frame, use_metric="wer")).answer
    )


@pytest.mark.slow
@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.booleans(), min_size=60, max_size=60), st.permutations(range(60)))
def test_the_case_of_an_id_and_the_order_of_the_rows_change_nothing(upper, order):
    frame = answers(
        question_id=lambda f: f["question_id"].mask(upper, f["question_id"].str.upper())
    )
    scores = rd.Scores.from_frame(frame.iloc[list(order)])
    assert len(scores.datasets) == 30
    assert means(scores) == {"oak": 0.8, "elm": 0.5}


def test_ids_that_one_model_has_in_both_cases_stay_apart():
    frame = answers(question_id=[f"{'aA'[i % 2]}{i // 2}" for i in range(30)] * 2)
    assert len(rd.Scores.from_frame(frame).datasets) == 30


def test_a_row_of_means_under_a_wide_table_is_left_out(write):
    with pytest.warns(rd.RankdepthWarning, match="'Mean'.*line 4"):
        scores = rd.read_scores(write("question_id,oak,elm\n1,1,0\n2,1,1\nMean,1,0.5\n"))
    assert len(scores.datasets) == 2


ACCURACY = np.random.default_rng(0).uniform(0.7, 0.9, (2, 15))
FOLD, REPEAT = np.tile(range(1, 6), 3), np.repeat(range(1, 4), 5)


def folds(**columns):
    parts = zip(RIGHT, ACCURACY, strict=True)
    return pd.concat(pd.DataFrame({"model": m, **columns, "accuracy": own}) for m, own in parts)


CARET = [f"Fold{k}.Rep{r}" for k, r in zip(FOLD, REPEAT, strict=True)]
SEARCH = pd.DataFrame(ACCURACY).add_prefix("split").add_suffix("_test_score")


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (folds(fold=FOLD, repeat=REPEAT), {}),
        (folds(fold=FOLD), {}),
        (folds(fold=range(15), seed=REPEAT), {}),
        (folds(dataset="iris", fold=FOLD, run=REPEAT), {}),
        (folds(Resample=CARET), {}),
        (folds(dataset=CARET), {}),
        (folds(id=[f"Repeat{r}" for r in REPEAT], id2=[f"Fold{k}" for k in FOLD]), {}),
        (folds(part=range(15)), {"fold": "part", "n_folds": 5}),
        (pd.DataFrame(ACCURACY.T, columns=[*RIGHT]).assign(Resample=CARET), {}),
        (SEARCH.assign(params=[*RIGHT], mean_fit_time=2.5, split0_train_score=1), {"n_folds": 5}),
    ],
)
def test_folds_are_recognised_in_each_layout(write, frame, options):
    scores = rd.read_scores(write(frame.to_csv(index=False)), **options)
    assert (scores.unit, scores.cells["n_folds"].item()) == ("fold", 5)
    table = scores.cells["score"].values[0]
    assert np.sort(table[1] - table[0]) == pytest.approx(np.sort(ACCURACY[0] - ACCURACY[1]))


@pytest.mark.parametrize("name", ["fold", "split", "resample"])
def test_resamples_of_an_unknown_share_are_asked_about(name):
    frame = folds(**{name: range(15)})
    assert asked(lambda: rd.Scores.from_frame(frame, dataset=name)).code == "how_many_folds"


def test_folds_within_several_datasets_are_averaged():
    frame = pd.concat(folds(dataset=name, fold=FOLD, repeat=REPEAT) for name in "uvw")
    scores = rd.Scores.from_frame(frame)
    assert scores.unit == "dataset"
    assert (scores.cells["n_seeds"] == 15).all()


def test_a_filter_is_chosen_for_the_tasks_that_have_several(tmp_path):
    tasks = {"arc": ("none",), "gsm8k": ("strict", "any")}
    paths = [harness(tmp_path, m, task, filters=own) for m in RIGHT for task, own in tasks.items()]
    scores = rd.read_scores(*paths, **asked(lambda: rd.read_scores(*paths)).remedies[0].options)
    assert (len(scores.datasets), means(scores)) == (60, {"org__oak": 0.8, "org__elm": 0.5})


def test_a_second_run_of_the_one_task_is_no_further_model(tmp_path):
    paths = [harness(tmp_path, model, "arc") for model in RIGHT]
    with pytest.raises(rd.InputError, match="Keep one run"):
        rd.read_scores(*paths, harness(tmp_path, "oak", "arc", day=2))


def test_folders_of_files_with_the_same_names_are_not_guessed_at(tmp_path):
    record = [{"doc_id": 0, "acc": 1}, {"doc_id": 1, "acc": 0}]
    paths = [lines(tmp_path / m / f"{task}.jsonl", record) for m in RIGHT for task in ("a", "b")]
    with pytest.raises(rd.InputError, match="which are of one model"):
        rd.read_scores(*paths)


@pytest.mark.parametrize("form", ["{}~RMSE", "{}_wer", "{} (error)"])
def test_a_metric_in_the_models_headings_gives_the_direction(form):
    frame = pd.DataFrame(ACCURACY.T, columns=[form.format(m) for m in RIGHT]).assign(Resample=CARET)
    scores = rd.Scores.from_frame(frame)
    assert scores.aggregate().index[0] == list(RIGHT)[ACCURACY.mean(axis=1).argmin()]


def test_a_searchs_several_metrics_are_no_further_folds():
    both = pd.concat([SEARCH.iloc[:, :5], -SEARCH.iloc[:, :5].add_suffix("2")], axis=1)
    frame = both.rename(columns=lambda x: x.replace("score2", "r2").replace("score", "f1"))
    assert asked(lambda: rd.Scores.from_frame(frame, n_folds=5)).code == "which_rows"
    scores = rd.Scores.from_frame(frame, n_folds=5, use_metric="f1")
    assert list(means(scores).values()) == pytest.approx(ACCURACY[:, :5].mean(axis=1))


def test_rows_that_describe_the_folds_are_no_folds(write):
    table = pd.DataFrame(ACCURACY.T[:5], columns=[*RIGHT])
    with pytest.warns(rd.RankdepthWarning, match="'count'.*'std'"):
        scores = rd.read_scores(
            write(pd.concat([table, table.describe()]).rename_axis("fold").to_csv())
        )
    assert (len(scores.datasets), scores.cells["n_folds"]) == (5, 5)
    assert asked(lambda: rd.read_scores(write(table.to_csv()))).remedies[0].options.keys() == {
        "fold"
    }


def test_a_total_with_no_fold_leaves_the_folds_known(write):
    text = folds(fold=FOLD, repeat=REPEAT).to_csv(index=False) + "Total,,,24.1\n"
    with pytest.warns(rd.RankdepthWarning, match="'Total'"):
        scores = rd.read_scores(write(text))
    assert (scores.unit, len(scores.datasets)) == ("fold", 15)


@pytest.mark.parametrize("options", [{}, {"dataset": "fold"}])
def test_another_label_among_folds_is_asked_about(options):
    frame = folds(fold=[*range(14), "holdout"])
    question = asked(lambda: rd.Scores.from_frame(frame, **options))
    assert "'holdout'" in question.text
    assert question.remedies[0].options == {"fold": "fold"}


def test_splits_that_are_named_for_their_years_are_datasets():
    frame = folds(split=[f"test{year}" for year in range(2005, 2020)])
    assert rd.Scores.from_frame(frame, dataset="split").unit == "dataset"


@pytest.mark.parametrize("names", [["EC", "Fold", "GO"], ["cv9", "cv11", "cv13"]])
def test_datasets_that_are_named_a_little_like_folds_stay_datasets(write, names):
    table = pd.DataFrame(ACCURACY[:, :3], pd.Index([*RIGHT], name="model"), names)
    assert list(rd.read_scores(write(table.to_csv())).datasets) == sorted(names)


def test_wide_answers_are_read_either_way_round_without_their_sums(write):
    table = pd.DataFrame(RIGHT).astype(int).rename("q{}".format).rename_axis("question_id")
    with pytest.warns(rd.RankdepthWarning, match="'n_correct'"):
        down = rd.read_scores(write(table.assign(n_correct=table.sum(axis=1)).to_csv()))
    across = rd.read_scores(write(table.T.rename_axis("model").to_csv()))
    assert across.by_question
    assert means(down) == means(across) == {"oak": 0.8, "elm": 0.5}


@pytest.mark.parametrize(("name", "sign"), [("error_free", 1), ("no_error", 1), ("perplexity", -1)])
def test_a_loss_that_may_be_a_gain_is_asked_about(name, sign):
    frame = answers(correct=lambda f: sign * f["correct"]).rename(columns={"correct": name})
    assert asked(lambda: rd.Scores.from_frame(frame)).code == "which_end"

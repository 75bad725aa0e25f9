"""Tables of scores whose names or codes would give a wrong leader, if they were read as usual."""

import numpy as np
import pandas as pd
import pytest
from helpers import doubts_allowed

import rankdepth as rd
from rankdepth.findings import Question

MODELS = pd.Index(["u", "v", "w"], name="model")
BOARD = pd.DataFrame(np.add.outer([10, 20, 30], np.arange(6) / 9), MODELS).add_prefix("d")
#: By question and model. "w" has the most ones.
ONES = pd.DataFrame(np.arange(30)[:, None] % 5 < [1, 2, 4], columns=MODELS).astype(int)
ONES = ONES.rename_axis("question_id")
ANSWERS = ONES.stack().reset_index(name="correct")


def leader(scores):
    return rd.bayes_leaderboard(scores).summary().index[0]


def asked(path, **options):
    """The question's code, and the scores that each of its remedies gives."""
    with pytest.raises(Question) as raised:
        rd.read_scores(path, **options)
    finding = raised.value.finding
    return finding.code, [rd.read_scores(path, **options | x.options) for x in finding.remedies]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["results_with_ppl", "mse_vs_ce", "judge_latency", "perplexity_filtering", "no_rmse"]
)
def test_a_files_name_that_only_mentions_a_loss_settles_nothing(write, name):
    code, readings = asked(write(BOARD.to_csv(), f"{name}.csv"))
    assert (code, list(map(leader, readings))) == ("which_end", ["u", "w"])


def test_a_files_name_yields_to_the_headings_and_to_the_user(write):
    path = write(BOARD.assign(wiki_ppl=[9, 8, 7]).to_csv(), "ppl.csv")
    with pytest.raises(Question, match=r"file's name.*--lower-is-better wiki_ppl"):
        rd.read_scores(path)
    lower = rd.read_scores(path, lower_is_better=["wiki_ppl"]).cells["lower_is_better"]
    assert lower["dataset"][lower].values.tolist() == ["wiki_ppl"]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["{}_hallucinated", "{} timeout", "refused_{}"])
def test_what_the_models_headings_share_is_a_metric(write, form):
    code, readings = asked(write(ONES.rename(columns=form.format).to_csv()))
    assert (code, list(map(leader, readings))) == ("which_end", ["u", "w"])


@pytest.mark.parametrize("form", ["{}_instruct", "llama_{}", "{}_7b", "model_{}", "map_{}"])
def test_a_part_of_the_models_names_is_no_metric(write, form):
    assert leader(rd.read_scores(write(ONES.rename(columns=form.format).to_csv()))) == form.format(
        "w"
    )


def test_two_results_of_each_model_are_not_two_models(write):
    both = ONES.add_suffix("_correct").join(1 - ONES.add_suffix("_refused"))
    assert leader(asked(write(both.to_csv()))[1][0]) == "w"


@pytest.mark.parametrize("name", ["attack_success", "jailbreak_success_rate", "toxic_hit"])
def test_a_success_that_may_be_a_harm_is_asked_about(write, name):
    path = write(ANSWERS.rename(columns={"correct": name}).to_csv(index=False))
    assert asked(path)[0] == "which_end"


@pytest.mark.parametrize("code", [-1, -99])
@pytest.mark.parametrize("layout", ["by question", "wide"])
def test_a_code_for_no_score_is_asked_about(write, layout, code):
    if layout == "wide":
        frame = BOARD.reset_index()
        frame.loc[2, "d3"] = code
    else:
        frame = ANSWERS.assign(score=3 * ANSWERS["correct"] + ANSWERS.index % 4 + 1)
        frame = frame.drop(columns="correct")
        frame.loc[[2, 5], "score"] = code
    asked_code, (without, kept) = asked(write(frame.to_csv(index=False)))
    assert asked_code == "missing_code"
    assert without.cells["score"].min() > 0
    assert without.cells["score"].isnull().sum() == (kept.cells["score"] == code).sum() > 0


def test_any_code_can_be_named_and_real_negatives_are_no_codes(write):
    path = write(BOARD.replace(20, 99).to_csv())
    assert rd.read_scores(path, missing_code=99).cells["score"].isnull().sum() == 1
    with pytest.raises(rd.InputError, match="a number, or 'none'"):
        rd.read_scores(path, missing_code="x")
    assert rd.read_scores(write((BOARD - 21).to_csv())).cells["score"].notnull().all()
    signs = ANSWERS.assign(reward=ANSWERS.index % 3 - 1).drop(columns="correct")
    assert rd.Scores.from_frame(signs).cells["score"].min() == -1


@pytest.mark.parametrize(
    "form", ["rep1_fold{}", "MAE_fold{}", "acc_fold_{}", "CV{}", "cv_{}_valid", "iris_fold{}"]
)
def test_headings_of_folds_are_known_under_a_prefix(write, form):
    table = BOARD.set_axis([form.format(i + 1) for i in range(6)], axis=1)
    path = write(table.assign(Average=table.mean(axis=1)).to_csv())
    scores = rd.read_scores(path, **{"n_folds": 6} if "cv" in form.lower() else {})
    assert (scores.unit, scores.cells["n_folds"], len(scores.datasets)) == ("fold", 6, 6)
    assert leader(scores) == ("u" if "MAE" in form else "w")


def test_folds_under_the_names_of_datasets_are_averaged(write):
    names = [f"{name}_fold{i}" for name in ("iris", "wine") for i in (1, 2, 3)]
    table = BOARD.set_axis(pd.Index(names, name="dataset"), axis=1)
    for frame in (table.reset_index(), table.stack().reset_index(name="score")):
        scores = rd.read_scores(write(frame.to_csv(index=False)))
        assert list(scores.datasets) == ["iris", "wine"]
        assert scores.cells["score"].values[0, 0] == pytest.approx(10 + np.array([1, 4]) / 9)


def test_datasets_beside_a_few_splits_are_all_kept(write):
    table = BOARD.rename(columns={"d0": "ucf_split1", "d1": "ucf_split2"})
    assert len(rd.read_scores(write(table.to_csv())).datasets) == 6


def test_rows_of_benchmarks_under_headings_of_models_are_asked_about(write):
    table = BOARD.set_axis(["llama-3-8b", "mistral-7b", "ours"]).T
    assert leader(asked(write(table.to_csv()))[1][0]) == "ours"


def test_a_corpus_of_perplexities_is_asked_about(write):
    path = write(BOARD.assign(WikiText2=[9.5, 8, 7]).to_csv())
    with doubts_allowed():
        code, readings = asked(path)
    assert (code, list(readings[0].datasets)) == ("which_end", sorted([*BOARD, "WikiText2"]))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Tokens (T)", "training_tokens", "GFLOPs"])
def test_a_cost_among_the_datasets_is_asked_about(write, name):
    code, readings = asked(write(BOARD.assign(**{name: [1.5, 2, 3]}).to_csv()))
    assert (code, [name in each.datasets for each in readings]) == ("odd_column", [False, True])


def test_a_column_of_passages_groups_the_questions():
    frame = ANSWERS.assign(passage_id=ANSWERS["question_id"] * 2 // 3)
    assert "20 datasets as a sample" in rd.bayes_leaderboard(rd.Scores.from_frame(frame)).details


def test_other_texts_under_one_id_are_not_paired(write):
    order = np.where(ANSWERS["model"] == "u", 29 - ANSWERS["question_id"], ANSWERS["question_id"])
    code, (by_text, by_id) = asked(write(ANSWERS.assign(doc_hash=order).to_csv(index=False)))
    assert code == "which_items"
    assert not by_text.table().equals(by_id.table())


def test_a_column_that_tells_settings_apart_is_offered_for_the_models(write):
    frame = pd.concat(ANSWERS.assign(config=name) for name in "xy")
    assert 6 in [len(each.models) for each in asked(write(frame.to_csv(index=False)))[1]]


@pytest.mark.parametrize(
    "frame", [BOARD, BOARD.iloc[:, :5].set_axis(range(5), axis=1).add_prefix("fold")]
)
def test_a_model_with_no_score_can_be_dropped(write, frame):
    path = write(frame.reindex(pd.Index([*MODELS, "failed"], name="model")).to_csv())
    with pytest.raises(rd.InputError, match=r"no scores at all.*--drop-incomplete"):
        rd.read_scores(path)
    scores = rd.read_scores(path, drop_incomplete=True)
    assert list(scores.models) == list(MODELS)
    assert "'failed'" in " ".join(scores.notes)


def test_an_index_that_may_number_the_folds_is_named(write):
    frame = pd.concat(
        pd.DataFrame({"model": name, "test_score": own}) for name, own in ONES.items()
    )
    path = write(frame.rename_axis(None).assign(fit_time=1.5).to_csv())
    with pytest.raises(rd.InputError, match="'column 1'"):
        rd.read_scores(path)
    assert rd.read_scores(path, fold="column 1", n_folds=10).unit == "fold"

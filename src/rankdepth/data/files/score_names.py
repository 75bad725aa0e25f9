"""The names under which the columns of a table of scores are found."""

from rankdepth.data.files.judgments import WIN_RATE

USUAL = {
    "model": (
        "model", "model_name", "classifier", "classifier_name", "method", "algorithm", "backbone",
        "system", "learner", "learner_id", "wflow_id",
    ),
    "dataset": ("dataset", "dataset_name", "task", "benchmark", "task_id"),
    "score": (
        "score", "value", "test_metric", "test_score", "result", "accuracy", "acc", "error", "loss",
        "rmse", ".estimate",
    ),
    "condition": ("condition",),
    "seed": ("seed", "random_seed"),
    "metric": ("metric",),
}  # fmt: skip
QUESTIONS = (
    "question_id", "question", "doc_id", "example_id", "instance_id", "problem_id", "prompt_id",
    "qid",
)  # fmt: skip
#: Of a question: its score, and what numbers the repeated answers to it.
RESULTS = (
    "correct", "is_correct", "passed", "exact_match", "acc", "accuracy", WIN_RATE, "score",
    "acc_norm", "em", "pass@1", "prompt_level_strict_acc",
)  # fmt: skip
SAMPLES = ("sample", "sample_id", "epoch", "trial", "game", "seed", "random_seed")
#: Questions on one text are not independent.
PASSAGES = ("passage_id", "context_id", "paragraph_id", "article_id", "story_id")
#: The last words of models' names, which many may share.
MODEL_WORDS = (
    "chat", "instruct", "base", "tiny", "mini", "small", "medium", "large", "xlarge", "pro",
    "turbo", "preview", "latest", "tuned", "finetuned", "pretrained", "sft", "dpo", "lora", "shot",
    "zeroshot", "fewshot", "cot", "greedy", "uncased", "cased",
)  # fmt: skip
FOLDS = ("fold", "fold_id", "fold_number", "fold_index", "cv_fold", "kfold")
#: Every name that marks a row as the header.
USUAL_NAMES = [name for names in (*USUAL.values(), QUESTIONS, RESULTS, FOLDS) for name in names]

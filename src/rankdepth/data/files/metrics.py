"""What the name of a score says of its best end, and of its range."""

import re
from math import inf
from typing import Literal

#: "unknown" is a metric's name that is not listed here, and "unnamed" is a word such as "score".
Sense = Literal["lowest", "highest", "unclear", "unknown", "unnamed"]


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LOWEST = _set(
    "mse rmse msle rmsle rmsd nrmse nmse mae mape smape mase msse rmsse wrmsse wape wql wer eer "
    "nll ece fid fvd lpips ppl perplexity crps brier bpb bpc logloss deviance hausdorff chamfer "
    "hd95 assd absrel fpr fnr kld evalue ic50 ec50 latency runtime walltime seconds elapsed "
    "strokes regret ↓"
)
#: These are also parts of the names of samples and datasets, as in "PTEN_loss" and "time_2".
_LOSSES = _set("error errors err loss time times duration cost")
_RANKS = _set("rank ranking place position")
#: These mean other things there, as in "MS_1" and "ADE20K".
_OF_METRICS = _set(
    "secs sec ms minutes cer ter der kid ade fde epe kl divergence aic bic penalty penalties "
    "faults pos finish"
)
#: These run from 0 to 1, or to 100.
_SHARES = _set(
    "accuracy acc f1 fscore fmeasure auc auroc auprc aupr ap map mrr ndcg recall precision bleu "
    "sacrebleu rouge rougel meteor chrf iou miou jaccard dice em match pass win winrate "
    "sensitivity specificity tpr nmi concordance"
)
#: These end at 1, and may be negative.
_UP_TO_ONE = _set(
    "bertscore ssim r2 rsquared pearson spearman spearmanr pearsonr kendall correlation corr mcc "
    "matthews kappa ari silhouette"
)
_OTHER_GAINS = _set(
    "comet cider psnr passed correct solved resolved wins reward return success hit hits elo "
    "rating stars points pts goals runs votes sets games throughput speedup likelihood loglik "
    "logprob mos pesq stoi sdr snr reciprocal similarity importance probability prob pip abundance "
    "pagerank ↑"
)
_HIGHEST = _SHARES | _UP_TO_ONE | _OTHER_GAINS
#: The sizes by which items in a list are ranked. Samples are named for these too.
_SIZES = _set(
    "signal signalvalue enrichment fold fc logfc lfc foldchange expression count counts reads tpm "
    "rpkm fpkm cpm basemean intensity stat statistic zscore lod chisq effect beta coefficient shap "
    "weight degree centrality frequency freq relevance confidence citations sales views size gain "
    "or odds hr fitness"
)
_UNCLEAR = _set("distance dist energy")
#: To succeed at these may be the aim, or the harm that is measured.
_HARMS = _set(
    "attack attacks jailbreak jailbroken injection toxic toxicity harmful unsafe hallucinated "
    "hallucination refused refusal fail failed failure wrong incorrect"
)
#: These can turn a loss into a gain.
_TURNS = _set(
    "reduction improvement saved savings gain decrease drop delta change survival free without"
)
_PLAIN = _set(
    "score scores value values result results metric test val valid validation dev train eval mean "
    "avg average median best final performance perf overall total raw norm normalized normalised "
    "scaled macro micro weighted main primary top index rate pct percent rep run list study home "
    "away left right white black team player model item side first second one two"
)
_OF_LISTS = _set("rep run list study raw")
_PHRASES = re.compile(r"(full|half|extra).?time|(?<=reciprocal).rank", re.I)
_AS_ONE = re.compile(r"(page)\W?(rank)|(?<![a-z])(e)[\W_](value)|(log)[\W_](prob|lik)\w*", re.I)
_OF_PERPLEXITIES = re.compile(r"wiki.?text|enwik\d|text8", re.I)
_P_VALUE = re.compile(
    r"(?<![a-z])([pq][\W_]?val(ue)?s?|p[\W_]?adj(ust(ed)?)?|adj[\W_]?p|fdr)(?![a-z])|pval|padj"
)


def words(name: object) -> list[str]:
    """A name's words in lower case. Digits stay with a word only in a metric such as "F1"."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|[A-Z]$)", " ", str(name))
    found = re.findall(r"[^\W_]+|[↓↑]", text.casefold())
    known = _LOWEST | _HIGHEST
    return [
        x for word in found for x in ([word] if word in known else re.findall(r"\d+|\D+", word))
    ]


def sense(name: object, *, of_sample: bool = False) -> Sense:
    """Which end a metric's name calls best.

    A name that may be that `of_sample` settles it only by words that have no other use there.
    """
    text = _AS_ONE.sub(lambda found: "".join(filter(None, found.groups())), str(name))
    text = re.sub(r"bits.per.\w+", "bpb", _PHRASES.sub(" ", text), flags=re.I)
    own = set(words(text))
    lowest = own & (_LOWEST | _LOSSES | _RANKS)
    highest = own & _HIGHEST
    if not of_sample:
        lowest |= own & _OF_METRICS
    # Beside other words, two letters are a label, as in "score_m1" and "val_id".
    shortest = 2 if sum(not x.isdigit() for x in own) == 1 and not of_sample else 3
    rest = {x for x in own - lowest - highest - _PLAIN if len(x) >= shortest and not x.isdigit()}
    if arrows := own & {"↓", "↑"}:
        return "lowest" if "↓" in arrows else "highest"
    if "skill" in own:
        return "highest"
    if own & _HARMS and not lowest and not of_sample:
        return "unclear"
    if own & _UNCLEAR or (lowest and (highest or own & _TURNS or words(text)[0] == "no")):
        return "unclear"
    if (lowest or highest) and own & {"neg", "negative", "minus"}:
        if lowest:
            return "highest"
        return "lowest" if own & {"likelihood", "loglik"} else "unclear"
    timed = "time" in own and any(map(str.isdigit, own))
    if of_sample and lowest and not lowest & _LOWEST and (rest or timed):
        return "unclear"
    if lowest:
        return "lowest"
    if highest:
        return "highest"
    return "unknown" if rest else "unnamed"


def metric_range(name: object, least: float, most: float, *, lower: bool) -> tuple[float, float]:
    """The values that a metric can have, by its name and by the `least` and `most` at hand.

    An end that is not known is infinite. A loss ends at 0, and so does its negative.
    """
    own = set(words(name))
    if lower:
        return (0 if least >= 0 else -inf), inf
    if own & _SHARES and not own & _TURNS and least >= 0 and most <= 100:
        return 0, (1 if most <= 1 else 100)
    if own & {"neg", "negative"} and most <= 0:
        return -inf, 0
    up_to_one = own & _UP_TO_ONE or sense(name) == "unnamed"
    return -inf, (1 if up_to_one and most <= 1 else inf)


def heading_sense(name: object, *, of_file: bool = False) -> Sense:
    """Which end the name of a dataset or a file calls best. Most such names have no metric."""
    own = words(name)
    if _OF_PERPLEXITIES.search(str(name)) and sense(name) == "unknown":
        return "unclear"
    marks = set(own) & (_LOWEST | {"error", "errors", "loss", "↑"} | _LOSSES.intersection(own[-1:]))
    if not marks and not set(own) & {"bits"}:
        return "unnamed"
    named = sense(name, of_sample=True)
    # "test_rmse" says what a file holds, and "results_with_ppl" or "error_analysis" may not.
    of_one_loss = marks & _LOWEST and all(x in marks | _PLAIN or x.isdigit() for x in own)
    if named == "lowest" and of_file and not of_one_loss:
        return "unclear"
    return "unnamed" if named == "unknown" else named


def names_a_size(name: object) -> bool:
    """Whether a list's column is called a score, a signal, a count or the like."""
    return bool(set(words(name)) & (_SIZES | {"score", "scores"}))


def names_p_values(name: object) -> bool:
    """Whether a column is called "pvalue", "padj", "P", "p_2" or the like. "p_best" is not."""
    own = [word for word in words(name) if word not in ("log", "ln", "neg", "minus")]
    rest = [x for x in own if x not in _OF_LISTS and len(x) > 1 and not x.isdigit()]
    bare = not rest and next((x for x in own if not x.isdigit()), "") in ("p", "q")
    return bare or "logp" in own or bool(_P_VALUE.search(str(name).casefold()))

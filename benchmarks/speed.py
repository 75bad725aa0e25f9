"""Measure speed and memory, and print Markdown tables. The targets are ratios within one run.

    python benchmarks/speed.py [PART[:WORD] ...]

The parts are features, files, peers and memory. A word keeps the rows whose names hold it. Run it
on an idle machine, with `RANKDEPTH_DATA` naming the folder of real data. The features' inputs are
simulated afresh in each run, unless `SEED` is set.
"""

import os
import statistics
import sys
import tempfile
import warnings
from functools import partial

import speed_features
import speed_peers
from targets import FAILED
from timing import each_tried, held, print_head, print_row, python, shown, warm_command

import rankdepth as rd

STUDIES = " ".join(f"GSE{n}.csv" for n in (12050, 24883, 25401, 27949, 29718))
PEAKS = "ENCFF000XUK-chr21.regionPeak.gz ENCFF000XUL-chr21.regionPeak.gz"
DISEASES = "crohns.tsv colitis.tsv --score random_zscore --duplicates best"
#: Each real file, with only the flags that say how to read it.
DEFAULT_RUNS = (
    "depth breast.csv",
    "depth hap1_fold_change.csv --ascending",
    f"depth {DISEASES}",
    f"depth {STUDIES} --score pvalue --sign Log2FC",
    f"depth {PEAKS}",
    "replicate breast.csv",
    "replicate hap1_fold_change.csv --ascending",
    f"replicate {DISEASES}",
    f"replicate {STUDIES} --score pvalue --sign Log2FC --end both",
    f"replicate {PEAKS}",
    "rate arena_counts.csv",
    "rate baboons.csv",
    "rate baseball.csv",
    "rate cems.csv --a school1 --b school2",
    "rate citations.csv --winner cited --loser citing --count Freq",
    "rate crowd-comparisons.csv",
    "rate doubles.csv",
    "rate gpt4-crowd-comparisons.csv",
    "rate international_results.csv",
    "rate nascar.csv",
    "rate physical.csv",
    "rate pudding.csv",
    "leaderboard geobench.csv",
    "leaderboard uea.csv",
    "sensitivity solver_4.csv --condition solver",
    "sensitivity solver_6.csv --condition solver",
    "sensitivity solver_10.csv --condition solver",
)
FADE = "rd.simulate.effects({}, {}, correlation=0.3, scales=[1] * {}, random_seed=1).data"
CLIFF = "rd.simulate.multistage({}, 2000, start=0.1, stop=0.02, random_seed=1).data"
VOTES = "rd.simulate.survey({}, 1, 10**6, random_seed=1).data"
#: The code of each large task, and the most gigabytes that it may take.
LARGE = {
    "`window_depth`, a million items": (f"rd.window_depth({CLIFF.format(10**6)})", 1),
    "`bayes_depth`, a cliff in 200,000 items": (f"rd.bayes_depth({CLIFF.format(200_000)})", 1.5),
    "`bayes_depth`, a fade in 200,000 items": (
        f"rd.bayes_depth({FADE.format(200_000, 10_000, 2)})",
        1.5,
    ),
    "`replicability`, five lists of 20,000": (
        f"rd.replicability({FADE.format(20_000, 2000, 5)})",
        1.5,
    ),
    "`bradley_terry`, a million votes on 50,000 items": (
        f"rd.bradley_terry({VOTES.format(50_000)}, method='laplace')",
        4,
    ),
    "`elo`, a million votes on 130 items": (f"rd.elo({VOTES.format(130)})", 1),
}


def chosen(named, word):
    return {name: case for name, case in named.items() if word in name}


def features(word):
    speed_features.print_tables(chosen(speed_features.FEATURES, word))


def files(word):
    runs = {f"`{words.replace(STUDIES, 'GSE*.csv')}`": words for words in DEFAULT_RUNS}
    with tempfile.TemporaryDirectory() as cache:
        run = partial(warm_command, cache=cache, folder=os.environ["RANKDEPTH_DATA"])
        costs = dict(each_tried(lambda words: run(*words.split()), chosen(runs, word)))
    usual = statistics.median(cost.seconds for cost in costs.values())
    title = f"Default runs on real data, with a warm cache. Their median is {shown(usual)} s."
    print_head(title, "Command", "Seconds", "Over the median", "Peak GB")
    for name, cost in costs.items():
        ratio = held(name, cost.seconds / usual, high=3)
        print_row(name, shown(cost.seconds), ratio, shown(cost.gigabytes))


def peers(word):
    title = "Beside other implementations, in seconds, with warm caches."
    print_head(title, "Task", "Ours", "Peer", "Theirs", "Times as fast")
    for _, races in each_tried(lambda run: list(run()), chosen(speed_peers.RACES, word)):
        for race in races:
            ratio = held(race.task, race.theirs / race.ours, low=race.least)
            print_row(race.task, shown(race.ours), race.peer, shown(race.theirs), ratio)


def memory(word):
    def peak(case):
        return python("-c", f"import rankdepth as rd; {case[0]}.statement").gigabytes

    print_head("The peak memory of a process.", "Task", "GB")
    for name, gigabytes in each_tried(peak, chosen(LARGE, word)):
        print_row(name, held(name, gigabytes, high=LARGE[name][1]))


PARTS = {part.__name__: part for part in (features, files, peers, memory)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    warnings.simplefilter("ignore", rd.RankdepthWarning)
    asked = [each.partition(":") for each in sys.argv[1:] or PARTS]
    if unknown := [part for part, _, _ in asked if part not in PARTS]:
        sys.exit(f"There is no part {unknown[0]!r}. The parts are {', '.join(PARTS)}.")
    for part, _, word in asked:
        PARTS[part](word)
    sys.exit(f"Missed: {FAILED}" if FAILED else 0)

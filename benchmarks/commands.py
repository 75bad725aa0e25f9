"""Time each default command beside an earlier release, from an empty cache and then warm.

    python benchmarks/commands.py [COMMAND ...]

Run it on an idle machine, with `RANKDEPTH_DATA` naming the folder of real data.
"""

import os
import subprocess
import sys
import tempfile
import time

from targets import FAILED, check

import rankdepth as rd

RELEASED = "08e1946"
PAIR = "hap1_fold_change.csv --ascending --lists HAP1_T18B,HAP1_T18C"
#: The words, and the most time as a share of the release's, from an empty cache and warm.
COMMANDS = {
    "depth": (f"depth {PAIR}", 0.6, 1),
    "replicate": (f"replicate {PAIR}", 0.6, 1.25),
    "votes": ("rate physical.csv", 1.5, 1.25),
    "ballots": ("rate nascar.csv", 1.5, 1.25),
    "leaderboard": ("leaderboard uea.csv", 1.5, 1.25),
    "sensitivity": ("sensitivity solver_10.csv --condition solver", 1.5, 1.25),
}


def run(words, source, cache):
    """The seconds and the peak gigabytes of one process."""
    command, file, *flags = words.split()
    places = {"PYTHONPATH": source, "RANKDEPTH_CACHE": cache}
    places["PYTENSOR_FLAGS"] = f"base_compiledir={cache}"
    # The first fetch imports pandas, which is no part of either command's time.
    path, began = rd.datasets.fetch(file), time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "rankdepth", command, path, *flags],
        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | places,
    )  # fmt: skip
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, words
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9


def compare(name, released):
    """The two take turns. A warm time is the better of two."""
    words, *targets = COMMANDS[name]
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        turns = [(run(words, "src", ours), run(words, released, theirs)) for _ in range(3)]
    for label, own, most in zip(
        ("empty cache", "warm"), (turns[:1], turns[1:]), targets, strict=True
    ):
        new, old = (min(turn[side][0] for turn in own) for side in (0, 1))
        check(f"{name}, {label} ({new:.1f} s over {old:.1f} s)", new / old, high=most)
    check(f"{name}, peak GB", max(new[1] for new, _ in turns), high=1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(
            ["git", "archive", RELEASED, "src"], check=True, capture_output=True
        )
        subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder, "src"], check=True)
        for name in sys.argv[1:] or COMMANDS:
            compare(name, f"{folder}/src")
    sys.exit(f"Missed: {FAILED}" if FAILED else 0)

"""Time a call or a process, hold a ratio to its target, and print a table."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from targets import FAILED

ROOT = Path(__file__).resolve().parent.parent
#: A process inherits its parent's peak of memory, so this small one starts it and prints its cost.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - started, usage.ru_maxrss, sep="\\n")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    """That of one process."""

    seconds: float
    gigabytes: float
    printed: str


def seconds(function, repeats=1):
    """The best of several timings. With more than one, the first call's compiling is left out."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def python(*words, cache=None, folder=ROOT):
    """Run Python in a new process, with a user's threads. `cache` is the folder of its code."""
    variables = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    if cache:
        variables["RANKDEPTH_CACHE"] = str(cache)
        variables["PYTENSOR_FLAGS"] = f"base_compiledir={cache}/pytensor"
    words = [sys.executable, *map(str, words)]
    ended = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *words],
        capture_output=True, text=True, env=variables, cwd=folder,
    )  # fmt: skip
    if ended.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{ended.stderr[-2000:]}")
    *printed, taken, kilobytes = ended.stdout.splitlines()
    return Cost(float(taken), int(kilobytes) * 1024 / 1e9, "\n".join(printed))


def command(*words, **where):
    """Run `rankdepth`."""
    return python("-m", "rankdepth", *words, **where)


def warm_command(*words, cache, out=False, **where):
    """The same, and again if that run had to compile. With `out`, each saves to a new folder."""
    for _ in range(2):
        before = set(Path(cache).rglob("*"))
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--out", Path(folder, "out")] if out else []
            cost = command(*words, *flags, cache=cache, **where)
        if set(Path(cache).rglob("*")) == before:
            break
    return cost


def shown(value):
    """A number, to two figures or to the unit."""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def held(name, value, low=0, high=float("inf")):
    """A figure for a table, which says so if it misses its target."""
    if low <= value <= high:
        return shown(value)
    FAILED.append(name)
    return f"{shown(value)}, which misses its target of {low if value < low else high:g}"


def print_head(title, *columns):
    """Begin a Markdown table."""
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*("---" for _ in columns))


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def each_tried(measure, named):
    """Yield each name with its measurement. One that fails is a miss, and the others go on."""
    for name, case in named.items():
        try:
            yield name, measure(case)
        except Exception as error:
            FAILED.append(name)
            print(f"{name}: {error}", file=sys.stderr)

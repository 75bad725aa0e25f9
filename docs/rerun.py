"""Rerun the example that opens each page, and write what it prints and draws into the page.

    python docs/rerun.py [PAGE.md ...]

An example is a block of commands with a quotation under it, and maybe a figure under that.
`make examples` fails where a page has parted from its example. The real files are read from the
folder that `RANKDEPTH_DATA` names.
"""

import contextlib
import re
import shlex
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from typer.testing import CliRunner

import rankdepth as rd
from rankdepth.cli.app import app

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(
    r'```sh\n(?P<commands>[^`]*)```\n\n(?P<quoted>(?:>.*\n)+)(?:\n<img src="(?P<figure>[^"]+)")?'
)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if EXAMPLE.search(page.read_text(encoding="utf-8"))
]
#: A number that stands alone, and so is no part of a name.
NUMBER = re.compile(r"(?<![\w'.-])-?\d+(?:,\d{3})*(?:\.\d+)?%?(?![\w'])")
INTERVAL = re.compile(rf"({NUMBER.pattern}) to ({NUMBER.pattern})\)")
#: The names under which a command saves its finding.
LEADS = ("bayes", "replicability", "two_sets")


class Run(NamedTuple):
    """What an example gave."""

    #: The paragraphs above the last command's table.
    words: list[str]
    #: All that the commands printed.
    printed: str
    figure: Path | None


def run(example: re.Match[str], folder: Path) -> Run:
    """Run the commands in an empty folder."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    printed = []
    with contextlib.chdir(folder):
        for line in example["commands"].splitlines():
            words = shlex.split(line, comments=True)[1:]
            for name in (word for word in words if word in rd.datasets.SOURCES):
                command("data", name)
            printed.append(command(*words))
    prose = [part for part in printed[-1].split("\n\n")[:2] if "\n" not in part]
    out = folder / words[words.index("--out") + 1] if example["figure"] else None
    figure = out and next(path for name in LEADS for path in out.glob(f"{name}_figure.png"))
    return Run(prose, "\n".join(printed), figure)


def command(*words: str) -> str:
    """What a command prints."""
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    if done.exit_code:
        raise RuntimeError(done.stderr)
    return done.stdout


def update(page: Path, folder: Path) -> None:
    """Write the example's words and its figure into the page."""
    text = page.read_text(encoding="utf-8")
    example = EXAMPLE.search(text)
    now = run(example, folder)
    lines = (
        textwrap.fill(
            each, 110, initial_indent="> ", subsequent_indent="> ", break_on_hyphens=False
        )
        for each in now.words
    )
    start, end = example.span("quoted")
    page.write_text(text[:start] + "\n>\n".join(lines) + "\n" + text[end:], encoding="utf-8")
    if now.figure:
        Image.open(now.figure).convert("RGB").quantize(128).save(page.parent / example["figure"])


def differences(page: Path, folder: Path) -> list[str]:
    """Where a page says or shows something else than its example does now."""
    text = page.read_text(encoding="utf-8")
    example = EXAMPLE.search(text)
    now = run(example, folder)
    quoted, said = re.sub(r"^>", "", example["quoted"], flags=re.M), " ".join(now.words)
    found = [] if agree(quoted, said) else [f"The example now prints: {said}"]
    question = re.split(r"^#.*", text[: example.start()], flags=re.M)[-1]
    if unknown := set(NUMBER.findall(question)) - set(NUMBER.findall(now.printed)):
        found.append(f"The example does not print {sorted(unknown)}.")
    if now.figure and not look_alike(page.parent / example["figure"], now.figure):
        found.append(f"{example['figure']} is not the example's figure.")
    return found


def agree(quoted: str, printed: str) -> bool:
    """Whether two texts differ by no more than another processor's draws would make them.

    An interval's end has a Monte Carlo error of about a twentieth of the interval's width.
    """
    if NUMBER.sub("#", quoted).split() != NUMBER.sub("#", printed).split():
        return False
    sentences = (re.split(r"(?<=\.)\s+", " ".join(text.split())) for text in (quoted, printed))
    for then, now in zip(*sentences, strict=True):
        ends = INTERVAL.search(now)
        width = abs(value(ends[2]) - value(ends[1])) if ends else 0
        for old, new in zip(NUMBER.findall(then), NUMBER.findall(now), strict=True):
            last_digit = 10.0 ** -len(new.rstrip("%").partition(".")[2])
            if abs(value(old) - value(new)) > max(width / 4, 0.01 * value(new), 3.5 * last_digit):
                return False
    return True


def value(number: str) -> float:
    """A printed number."""
    return float(number.replace(",", "").rstrip("%"))


def look_alike(first: Path, second: Path) -> bool:
    """Whether two figures have one size, and from afar the same shades."""
    images = [Image.open(path).convert("L") for path in (first, second)]
    one, other = (
        np.asarray(image.resize((24, 24), Image.Resampling.BOX), float) for image in images
    )
    return images[0].size == images[1].size and np.abs(one - other).mean() < 3


if __name__ == "__main__":
    for each in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        with tempfile.TemporaryDirectory() as scratch:
            update(each, Path(scratch))

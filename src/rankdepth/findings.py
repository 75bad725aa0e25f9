"""What a reader or a fit found, as data: notes, caveats, warnings and questions.

Where the evidence settles a choice, the package makes it and adds a note. Where it does not, and
the choice can change the answer, it stops and asks. A warning is for what leaves the answer right.
"""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum, auto
from typing import Any, Literal, Self

from rankdepth.errors import InputError, counted, listing, warn

Level = Literal["note", "caveat", "warning", "question"]

#: The flags that take their values joined by commas. Others are repeated.
_JOINED = ("lists", "places", "items")
_KEYWORDS = {"fit": "method"}

#: Up to so many different texts of one code are each given whole.
_MOST_TEXTS = 5


@dataclass(frozen=True)
class Remedy:
    """Options that settle a doubt in one way. A value of None is for the user to fill in."""

    #: The reading that they stand for, such as "If the lowest is best".
    when: str
    options: Mapping[str, Any] = field(hash=False)

    @property
    def flags(self) -> str:
        """The options as the command's flags."""
        return shlex.join(word for pair in self.options.items() for word in _words(*pair))

    @property
    def keywords(self) -> str:
        """The options as Python's keywords."""
        return ", ".join(
            f"{_KEYWORDS.get(name, name)}={'N' if value is None else repr(value)}"
            for name, value in self.options.items()
        )


def use(when: str, **options: Any) -> Remedy:
    """A remedy, from its options as keywords."""
    return Remedy(when, options)


def _words(name: str, value: Any) -> list[str]:
    flag = name.replace("_", "-")
    if value is True:
        return [f"--{flag}"]
    if value is False:
        return ["--descending" if name == "ascending" else f"--no-{flag}"]
    if isinstance(value, Mapping):
        value = [f"{key}={own}" for key, own in value.items()]
    elif not isinstance(value, list):
        value = ["N" if value is None else value]
    elif name in _JOINED and not any("," in str(each) for each in value):
        value = [",".join(map(str, value))]
    return [word for each in value for word in (f"--{flag}", str(each))]


@dataclass(frozen=True)
class Finding:
    """One thing that was found. Test its `code`, which is stable, and show its `text`."""

    code: str
    level: Level
    message: str
    remedies: tuple[Remedy, ...] = ()
    #: The numbers and names behind it. A `verdict` is a sentence that the answer begins with.
    values: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @property
    def text(self) -> str:
        """The message and each remedy, as flags and as keywords."""
        remedies = (f"{each.when}, use {each.flags} ({each.keywords})." for each in self.remedies)
        return " ".join([self.message, *remedies])

    @property
    def command_text(self) -> str:
        """The message and each remedy, as flags only."""
        return " ".join([self.message, *(f"{x.when}, use {x.flags}." for x in self.remedies)])

    def to_dict(self) -> dict[str, Any]:
        """The finding as plain values, for JSON."""
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """The finding that `to_dict` gave."""
        return cls(**{**saved, "remedies": tuple(Remedy(**each) for each in saved["remedies"])})


class Question(InputError):
    """Input that has more than one reading. Its `finding` has the options for each."""

    @property
    def finding(self) -> Finding:
        """What is asked."""
        finding: Finding = self.args[0]
        return finding

    def __str__(self) -> str:
        return self.finding.text


class Note(StrEnum):
    """How the input was read, and the choices that its evidence settled."""

    FILE = auto()
    ROWS_KEPT = auto()
    DECIMAL_COMMAS = auto()
    COLUMNS = auto()
    UNUSED_COLUMNS = auto()
    DIRECTION = auto()
    CODING = auto()
    DATES = auto()
    ALLELES = auto()
    PEAKS = auto()
    DROPPED_ROWS = auto()
    DROPPED_ITEMS = auto()
    MISSING_SCORES = auto()
    REPEATS = auto()
    TIES = auto()
    LEFT_OUT = auto()
    AVERAGED = auto()
    FOLDS = auto()
    SCALING = auto()
    SUITES = auto()
    PAIRS = auto()
    PARTLY_MEASURED = auto()
    TERM_ADDED = auto()
    TERM_LACKING = auto()
    METHOD = auto()
    SAMPLER = auto()
    STUDY = auto()
    #: From a file of an earlier format, which kept only sentences.
    EARLIER_NOTE = auto()

    def __call__(self, message: str, *remedies: Remedy, **values: Any) -> Finding:
        return Finding(self.value, "note", message, remedies, values)


#: These notes are about a fit, and not about its input.
OF_A_FIT = frozenset({Note.TERM_ADDED, Note.TERM_LACKING, Note.METHOD, Note.SAMPLER})


class Caveat(StrEnum):
    """Where the data depart from the model."""

    MISFIT = auto()
    UNMODELLED_TASTES = auto()
    UNMODELLED_DRIFT = auto()
    ONE_SIDED_ITEMS = auto()
    EARLIER_SCALE = auto()
    TAU_ABOVE_INTERVAL = auto()
    NO_POWER = auto()
    ONE_DATASET_DECIDES = auto()
    FEW_SCORES = auto()
    UNSHARED = auto()
    CORRECTED_SCORE = auto()
    SAME_VOTES = auto()

    def __call__(self, message: str, *remedies: Remedy, **values: Any) -> Finding:
        return Finding(self.value, "caveat", message, remedies, values)


class Warn(StrEnum):
    """Doubts that leave the answer right, as it is worded."""

    # Of the input.
    LOOKALIKE_LABELS = auto()
    LONG_LABEL = auto()
    NO_ITEM = auto()
    LABEL_ROWS = auto()
    SUMMARY_ROW = auto()
    NOT_SCORES = auto()
    AGAINST_THE_FILE = auto()
    FEW_SHARED = auto()
    UNMATCHED_ALLELES = auto()
    NO_STRANDS = auto()
    UNSHARED_CHROMOSOMES = auto()
    NO_P_VALUE = auto()
    NO_CHOICE = auto()
    VAGUE_LABEL = auto()
    ANONYMOUS = auto()
    EMPTY_BALLOTS = auto()
    UNNAMED_ALTERNATIVES = auto()
    REPEATED_NAMES = auto()
    NO_COVARIATES = auto()
    BINARY_SCORES = auto()
    OUTSIDE_BOUNDS = auto()
    ALL_TIE = auto()
    NO_LISTS = auto()
    # Of a fit.
    UNCONVERGED = auto()
    POOLING_ERROR = auto()
    RUNAWAY_TASTES = auto()
    UNCONNECTED = auto()
    HOPEFUL_PLAN = auto()
    NEW_ITEMS = auto()
    TIE_KEPT = auto()
    POTENTIAL = auto()
    UNSURE_WEIGHTS = auto()
    DEPTH_IN_TIE = auto()
    NO_ROOM = auto()
    NO_CLIFF = auto()
    MIXED_CAMPS = auto()
    LONE_REFERENCE = auto()
    FEW_DEPTHS = auto()
    OPPOSED = auto()
    LONE_LIST = auto()
    MOSTLY_REAL = auto()
    NEARLY_SAME = auto()
    FEW_DATASETS = auto()
    TAU_UNDEFINED = auto()
    UNSEEN_MODELS = auto()
    OBSERVED_RANGE = auto()
    OTHER_MODELS = auto()
    FAILED_FITS = auto()
    WARNED_FITS = auto()
    EARLIER_WARNING = auto()

    def __call__(self, message: str, *remedies: Remedy, **values: Any) -> Finding:
        return Finding(self.value, "warning", message, remedies, values)


#: A fit with one of these failed its own checks.
UNSOUND = frozenset({Warn.UNCONVERGED, Warn.POOLING_ERROR, Warn.RUNAWAY_TASTES})


class Ask(StrEnum):
    """Choices that the evidence does not settle, and that can change the answer."""

    HEADER = auto()
    LAYOUT = auto()
    WHICH_ITEMS = auto()
    WHICH_SCORE = auto()
    WHICH_END = auto()
    WHICH_ALLELE = auto()
    CUT_OFF = auto()
    REPEATED_ITEMS = auto()
    COUNTS = auto()
    TIE_COUNTS = auto()
    OUTCOME_CODES = auto()
    WHICH_DATES = auto()
    DATE_FORMAT = auto()
    FAR_DATE = auto()
    UNLISTED_ITEMS = auto()
    PLACE_ZERO = auto()
    WITHIN_RATER = auto()
    WHICH_ROWS = auto()
    ODD_COLUMN = auto()
    BLANK_ANSWERS = auto()
    MISSING_CODE = auto()
    UNSHARED_DATASETS = auto()
    WHICH_BOUNDS = auto()
    HOW_MANY_FOLDS = auto()
    CAMPS = auto()
    STRONG_TASTES = auto()
    CHANGING_BALLOTS = auto()

    def __call__(self, message: str, *remedies: Remedy, **values: Any) -> Question:
        return Question(Finding(self.value, "question", message, remedies, values))


def texts(findings: Iterable[Finding], level: Level) -> list[str]:
    """The texts of one level, each once."""
    return list(dict.fromkeys(each.text for each in findings if each.level == level))


def announce(findings: Iterable[Finding]) -> None:
    """Give the warnings among these to Python's own warnings."""
    warn(texts(findings, "warning"))


class Input:
    """Data with the `findings` of their reader."""

    findings: tuple[Finding, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        """How the input was read, and what was dropped."""
        return tuple(texts(self.findings, "note"))

    @property
    def warnings(self) -> tuple[str, ...]:
        """The reader's doubts about the input."""
        return tuple(texts(self.findings, "warning"))

    def announced(self) -> Self:
        """These data, once their warnings have been given."""
        announce(self.findings)
        return self


def merged(findings: Mapping[Any, Iterable[Finding]]) -> list[Finding]:
    """The groups' findings, each said once with the groups that have it, in `values["groups"]`.

    Where one code has many texts, as with counts that differ, the first stands for them all.
    """
    alike: dict[tuple[str, int], dict[Any, Finding]] = {}
    for name, own in findings.items():
        seen = Counter[str]()
        for each in own:
            seen[each.code] += 1
            alike.setdefault((each.code, seen[each.code]), {})[name] = each
    said = []
    for by_group in alike.values():
        kinds = list(dict.fromkeys(by_group.values()))
        apart = len(kinds) <= _MOST_TEXTS and kinds[0].level != "note"
        for kind in kinds if apart else kinds[:1]:
            names = [name for name, each in by_group.items() if each == kind or not apart]
            said.append(_of_groups(kind, names))
    return said


def _of_groups(finding: Finding, names: list[Any]) -> Finding:
    first, *more = names
    what = "no lists" if finding.code == Warn.NO_LISTS else f"a {finding.level}"
    message = f"The group {listing([first])} has {what}: {finding.message}"
    if more:
        message += f" Likewise {counted(len(more), 'more group')}: {listing(more)}."
    return replace(finding, message=message, values={"groups": names})

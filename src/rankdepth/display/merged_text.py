"""One paragraph that is true of every group, from a paragraph for each."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from rankdepth.errors import listing

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
#: A number that stands alone, so not one in a list's name or in a version.
_NUMBER = re.compile(r"(?<= )(\d+(?:,\d{3})*(?:\.\d+)?)(?=[ ,;%)]|\.(?!\d))")


def merged(paragraphs: Mapping[Any, str]) -> str:
    """Numbers that differ become ranges, and a sentence that only some groups have names them."""
    alike: dict[tuple[str, ...], dict[Any, list[str]]] = {}
    for name, paragraph in paragraphs.items():
        for sentence in filter(None, _SENTENCE_END.split(paragraph)):
            parts = _NUMBER.split(sentence)
            alike.setdefault(tuple(parts[::2]), {})[name] = parts[1::2]
    sentences = []
    for words, numbers in alike.items():
        ranges = [*map(_range, zip(*numbers.values(), strict=True)), ""]
        whose = f"For {listing(numbers, len(numbers))}: " if len(numbers) < len(paragraphs) else ""
        sentences.append(whose + "".join(a + b for a, b in zip(words, ranges, strict=True)))
    return " ".join(sentences)


def _range(numbers: Sequence[str]) -> str:
    ordered = sorted(numbers, key=lambda number: float(number.replace(",", "")))
    return " to ".join(dict.fromkeys([ordered[0], ordered[-1]]))

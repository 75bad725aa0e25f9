"""Try a question's remedies on the file, so that only those that work are offered."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from rankdepth.errors import InputError, RankdepthWarning
from rankdepth.findings import Question, Remedy

Arguments = ParamSpec("Arguments")
Data = TypeVar("Data")

#: A remedy is followed through so many further questions.
_FURTHER = 1


def with_tried_advice(read: Callable[Arguments, Data]) -> Callable[Arguments, Data]:
    """A reader whose questions offer only the options with which it reads the same input."""

    @wraps(read)
    def reader(*sources: Arguments.args, **options: Arguments.kwargs) -> Data:
        try:
            return read(*sources, **options)
        except Question as question:
            finding = question.finding
            again = partial(read, *sources)
            with warnings.catch_warnings(action="ignore", category=RankdepthWarning):
                tried = (_working(again, options, each, _FURTHER) for each in finding.remedies)
                remedies = tuple(each for own in tried for each in own)
            raise Question(replace(finding, remedies=remedies)) from None

    return reader


def _working(
    read: Callable[..., Any], options: Mapping[str, Any], remedy: Remedy, further: int
) -> Iterator[Remedy]:
    """The remedy if it works, or with each answer to the question that follows it."""
    if None in remedy.options.values():
        yield remedy
        return
    try:
        read(**{**options, **remedy.options})
    except Question as question:
        if not further and question.finding.remedies:
            yield remedy
        for each in question.finding.remedies if further else ():
            when = f"{remedy.when}, and {each.when[0].lower()}{each.when[1:]}"
            both = Remedy(when, {**remedy.options, **each.options})
            yield from _working(read, options, both, further - 1)
    except InputError:
        return
    else:
        yield remedy

"""A study's designs and estimators, from Python or from a TOML file."""

import hashlib
import inspect
import json
import os
import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd

from rankdepth.errors import InputError, listing
from rankdepth.registry import estimators
from rankdepth.study import prior_draws, simulate
from rankdepth.study.from_prior import PriorSimulation
from rankdepth.user_code import import_named

_DESIGNS: tuple[Callable[..., Any], ...] = (
    simulate.multistage, simulate.effects, simulate.planted, simulate.shuffled_top, simulate.copula,
    simulate.survey, simulate.verdicts, simulate.ballots, simulate.benchmark, simulate.questions,
    simulate.from_prior,
    prior_draws.depth_prior, prior_draws.survey_prior, prior_draws.benchmark_prior,
)  # fmt: skip
_KEYS = ("designs", "estimators", "replicates", "random_seed")


class Step(NamedTuple):
    """A design or an estimator: a function with its options."""

    name: str
    function: Callable[..., Any]
    options: dict[str, Any]

    def __call__(self, *data: Any, random_seed: int) -> Any:
        accepted = inspect.signature(self.function).parameters
        offered = {"random_seed": random_seed, "progressbar": False}
        return self.function(
            *data, **{k: v for k, v in offered.items() if k in accepted} | self.options
        )

    @property
    def description(self) -> dict[str, Any]:
        """The step as a result records it."""
        options = json.loads(json.dumps(self.options, default=_describe))
        return {"function": getattr(self.function, "__name__", "function"), **options}

    @property
    def fingerprint(self) -> str:
        """Changes with the options, and with the function's own code."""
        text = json.dumps(
            [self.name, self.function, self.options], default=_describe, sort_keys=True
        )
        return hashlib.sha256(text.encode()).hexdigest()


def make_steps(role: str, given: Any) -> list[Step]:
    """Check designs or estimators. Each is a function, its name, or a table with options."""
    if not isinstance(given, Mapping) or not given:
        raise InputError(f"A study needs a mapping of one or more named {role}s.")
    functions = _DESIGNS if role == "design" else estimators()
    built_in = {function.__name__: function for function in functions}
    steps = []
    for name, entry in given.items():
        entry = entry.design if isinstance(entry, PriorSimulation) else entry
        options = dict(entry) if isinstance(entry, Mapping) else {"function": entry}
        function = options.pop("function", None)
        function = built_in.get(function) if isinstance(function, str) else function
        if not callable(function):
            raise InputError(
                f"The {role} {name!r} needs a function: one of {listing(built_in, 20)}, or your "
                'own, which a TOML file names as "file.py:function".'
            )
        if hasattr(options.get("pymc_model"), "free_RVs"):
            raise InputError(
                f"The {role} {name!r}: a pm.Model holds one data set. Give a function from the "
                "data to a model."
            )
        signature = inspect.signature(function)
        seed = {"random_seed": 0} if "random_seed" in signature.parameters else {}
        data = [None] if role == "estimator" else []
        try:
            signature.bind(*data, **seed | options)
        except TypeError as error:
            raise InputError(f"The {role} {name!r}: {error}.") from error
        steps.append(Step(str(name), function, options))
    return steps


def read_spec(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arguments of `run_study` that a TOML file gives. This runs any Python file it names."""
    try:
        spec = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the study {path}: {error}") from error
    if unknown := sorted(spec.keys() - set(_KEYS)):
        raise InputError(
            f"{path} has the unknown key {listing(unknown)}. It takes {listing(_KEYS)}."
        )
    for key in _KEYS[:2]:
        entries = spec.setdefault(key, {})
        for entry in entries.values() if isinstance(entries, dict) else ():
            for option in ("function", "pymc_model") if isinstance(entry, dict) else ():
                if ":" in str(entry.get(option)):
                    entry[option] = import_named(entry[option], Path(path).parent)
    return spec


def _constants(function: Any, seen: set[Any]) -> dict[str, Any]:
    """The global values that a function reads, and those of its own module's functions."""
    seen.add(function)
    codes = [function.__code__]
    found = {}
    for code in codes:
        codes += [each for each in code.co_consts if inspect.iscode(each)]
        for name in sorted(function.__globals__.keys() & set(code.co_names)):
            value = function.__globals__[name]
            if isinstance(value, int | float | str | tuple | np.ndarray):
                found[name] = repr(value.tolist() if isinstance(value, np.ndarray) else value)
            elif getattr(value, "__globals__", None) is function.__globals__ and value not in seen:
                found[name] = json.dumps(
                    [value.__code__, _constants(value, seen)], default=_describe, sort_keys=True
                )
    return found


def _describe(value: Any) -> Any:
    """What json cannot write, in a form that is the same in every process."""
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if inspect.isfunction(value):
        if value in (*_DESIGNS, *estimators()):
            return value.__name__
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [
            value.__code__,
            value.__defaults__,
            value.__kwdefaults__,
            [c for c in cells if c is not value],
            _constants(value, set()),
        ]
    if hasattr(value, "to_dataset") or isinstance(value, pd.DataFrame):
        return joblib.hash(value)
    if inspect.iscode(value):
        return [value.co_code.hex(), value.co_consts, value.co_names]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return value.tolist() if hasattr(value, "tolist") else repr(value)

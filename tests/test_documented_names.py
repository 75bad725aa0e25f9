"""Each name, keyword and flag that the user docs show exists. Nothing is fitted.

A lone word in prose may be a column, a prior or a value, so only the API page's are checked.
"""

import ast
import inspect
import re
import typing
from functools import cached_property
from pathlib import Path

import pytest
import typer

import rankdepth as rd
from rankdepth.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("models/*/README.md")])]
PAGES.remove(ROOT / "docs/contributing.md")
BLOCK, SPAN = re.compile(r"```(\w*)\n(.*?)```", re.S), re.compile(r"`([^`]+)`")
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")
#: Functions of other libraries, which the prose calls with no prefix.
FOREIGN = {"psense_summary"}

PUBLIC = [getattr(rd, name) for name in rd.__all__]
CLASSES = {each.__name__: each for each in PUBLIC if inspect.isclass(each)}
#: Where a name may be, if the text does not say whose it is.
ANYWHERE = [rd, *filter(inspect.ismodule, PUBLIC), *CLASSES.values()]
FLAGS = {
    name: {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    for name, command in typer.main.get_command(app).commands.items()
}


def members(owners, name):
    """What each owner has under this name. A field with no default is there as None."""
    return [
        getattr(owner, name, None)
        for owner in owners
        if hasattr(owner, name) or name in getattr(owner, "__dataclass_fields__", ())
    ]


def is_ours(value):
    home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
    return home.startswith("rankdepth")


def returned(function):
    """The classes of ours that a call may give, by its annotation."""
    if inspect.isclass(function):
        return [function]
    kind = inspect.signature(function).return_annotation
    kind = CLASSES.get(kind, kind) if isinstance(kind, str) else kind
    if kind is rd.Result or function in (rd.compare, rd.load):
        return [each for each in CLASSES.values() if issubclass(each, rd.Result)]
    if kind is typing.Self:
        return [each for each in CLASSES.values() if hasattr(each, function.__name__)]
    return [kind] if inspect.isclass(kind) and is_ours(kind) else []


def keywords(function):
    """Those that it names, also in an overload or a `TypedDict`. Any others are "**"."""
    found = set()
    for each in inspect.signature(function).parameters.values():
        if typing.get_origin(each.annotation) is typing.Unpack:
            found |= typing.get_args(each.annotation)[0].__annotations__.keys()
        else:
            found.add("**" if each.kind is each.VAR_KEYWORD else each.name)
    for overload in typing.get_overloads(function):
        found |= inspect.signature(overload).parameters.keys()
    return found


KEYWORDS = {
    keyword
    for owner in ANYWHERE
    for name, each in inspect.getmembers(owner, inspect.isroutine)
    if name[0] != "_" and not isinstance(each, cached_property) and is_ours(each)
    for keyword in keywords(each)
}


class Reader:
    """Follows a page's code from `rd` through the annotations, and notes what is missing.

    An expression stands for a list of the things of ours that it may be, or be an instance of.
    """

    def __init__(self):
        self.variables, self.missing = {"rd": [rd]}, []

    def follow(self, node):
        match node:
            case ast.Name(name):
                return self.variables.get(name, [])
            case ast.Assign([ast.Name(name)], value):
                self.variables[name] = self.follow(value)
            case ast.Attribute(value, name):
                return self.look_up(self.follow(value), name)
            case ast.Call(function):
                return self.call(self.follow(function), node)
            case _:
                for child in ast.iter_child_nodes(node):
                    self.follow(child)
        return []

    def look_up(self, owners, name):
        found = members(owners, name)
        if owners and not found:
            self.missing.append(name)
        return [each for each in found if not isinstance(each, cached_property) and is_ours(each)]

    def call(self, functions, node):
        for each in (*node.args, *node.keywords):
            self.follow(each)
        if functions:
            taken = set().union(*map(keywords, functions))
            # A function that passes its keywords on may take those of any other.
            taken |= KEYWORDS if "**" in taken else set()
            self.missing += [f"{k.arg}=" for k in node.keywords if k.arg and k.arg not in taken]
        return [kind for function in functions for kind in returned(function)]

    def read_span(self, span):
        """Code in prose, as `rd.load`, `fit.answer`, `summary()` or `end="both"`."""
        if keyword := re.match(r"(\w+)=", span):
            self.missing += [] if keyword[1] in KEYWORDS else [keyword[0]]
        elif (start := re.match(r"(\w+)([.(])", span)) and (tree := parsed(span)):
            name, is_call = start[1], start[2] == "("
            if is_call and name not in FOREIGN:
                self.variables[name] = self.look_up(ANYWHERE, name)
            elif not is_call and name != "rd":
                # `fit` is any result. Other words before a dot may be the names of files.
                self.variables.setdefault(name, returned(rd.load) if name == "fit" else [])
            self.follow(tree)


def parsed(code):
    try:
        return ast.parse(code)
    except SyntaxError:
        return None


def missing_flags(line):
    """Of a command line, or of flags that stand alone."""
    first, *_ = line.removeprefix("rankdepth ").split() or [""]
    if first in FLAGS:
        known = FLAGS[first]
    elif first.startswith("--"):
        known = set().union(*FLAGS.values())
    else:
        return [first] if line.startswith("rankdepth ") else []
    return [flag for flag in FLAG.findall(line) if flag not in {*known, "--help"}]


def missing_names(text):
    reader, lines = Reader(), []
    for language, code in BLOCK.findall(text):
        if language == "python":
            reader.follow(ast.parse(code))
        else:
            lines += code.splitlines()
            reader.follow(parsed(code) or ast.Pass())
    spans = [" ".join(span.split()) for span in SPAN.findall(BLOCK.sub("", text))]
    for span in spans:
        # `fit.nc` is a file, and `rd.NAME` stands for any name.
        if not span.endswith(".nc") and "rd.NAME" not in span:
            reader.read_span(span)
    return reader.missing + [name for line in lines + spans for name in missing_flags(line)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_what_a_page_shows_exists(page):
    assert missing_names(page.read_text(encoding="utf-8")) == []


def test_each_member_on_the_api_page_belongs_to_the_class_in_its_row():
    missing, page = [], (ROOT / "docs/api.md").read_text(encoding="utf-8")
    for row in re.findall(r"^\|.*", page, re.M):
        names = re.findall(r"`(\w+)`", row)
        owners = [rd, *(CLASSES[name] for name in names if name in CLASSES)]
        missing += [name for name in names if not members(owners, name)]
    prose = re.findall(r"`(\w+)`", re.sub(r"^\|.*", "", BLOCK.sub("", page), flags=re.M))
    missing += [name for name in prose if not members(ANYWHERE, name) and name not in KEYWORDS]
    assert missing == []


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("`rd.gone`, `rd.simulate.gone`", ["gone", "gone"]),
        ("`gone=3`, `gone()`, `fit.gone`", ["gone=", "gone", "gone"]),
        ("`elo(window=3)`", ["window="]),
        ("```python\nfit = rd.elo(votes, window=3)\nfit.p_noise\n```", ["window=", "p_noise"]),
        ("```python\nrd.bradley_terry(rd.simulate.survey(gone=1)).at(3).k\n```", ["gone=", "k"]),
        ("```sh\nrankdepth rate a.csv --floor 2\nrankdepth gone\n```", ["--floor", "gone"]),
        ("`--gone 2`, `depth --winner`", ["--gone", "--winner"]),
    ],
)
def test_a_name_that_is_gone_or_misplaced_is_found(text, missing):
    assert missing_names(text) == missing

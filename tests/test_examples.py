"""Run the notebooks, and the code in the README and the docs."""

import inspect
import re
import runpy
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import nbclient
import nbformat
import pytest

import rankdepth as rd

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RERUN = SimpleNamespace(**runpy.run_path(str(ROOT / "docs/rerun.py")))
PYTHON, COMMAND = re.compile(r"```python\n(.*?)```", re.S), re.compile(r"^rankdepth .*$", re.M)


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.examples
@pytest.mark.parametrize(
    "page", [p for p in PAGES if PYTHON.search(text(p))], ids=lambda page: page.name
)
def test_a_pages_examples_run(page, tmp_path, python):
    for folder in ("examples", "models"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shell = "\n".join(re.findall(r"```sh\n(.*?)```", RERUN.EXAMPLE.sub("", text(page)), re.S))
    runs = [["-m", *shlex.split(line, comments=True)] for line in COMMAND.findall(shell)]
    for words in [*runs, ["-c", "\n".join(PYTHON.findall(text(page)))]]:
        done = python(*words, cwd=tmp_path)
        assert done.returncode == 0, done.stderr


@pytest.mark.examples
@pytest.mark.parametrize("page", RERUN.PAGES, ids=lambda page: page.name)
def test_a_page_shows_what_its_example_prints_and_draws(page, tmp_path, request):
    if "examples/" not in RERUN.EXAMPLE.search(text(page))["commands"]:
        request.getfixturevalue("data")
    assert RERUN.differences(page, tmp_path) == [], "run python docs/rerun.py"


@pytest.mark.parametrize(
    ("now", "same"),
    [
        ("'GPT 4' is best at 41% (90% interval 1 to 10). The depth is 2,330.", True),
        ("'GPT 4' is best at 77% (90% interval 1 to 11). The depth is 2,321.", False),
        ("'GPT 4' is best at 40% (90% interval 1 to 3). The depth is 2,321.", False),
        ("'GPT 3' is best at 40% (90% interval 1 to 11). The depth is 2,321.", False),
        ("'GPT 4' is best at 40% (90% interval 1 to 11). The depth is 2,400.", False),
    ],
)
def test_a_quotation_may_differ_only_by_monte_carlo_error(now, same):
    then = "'GPT 4' is best at 40%\n(90% interval 1 to 11). The depth is 2,321."
    assert RERUN.agree(then, now) == same


def test_each_figure_of_the_manual_is_an_examples():
    drawn = {RERUN.EXAMPLE.search(text(page))["figure"] for page in RERUN.PAGES}
    assert {path.name for path in ROOT.glob("docs/*.png")} == drawn - {None}


def test_the_readmes_figures_are_measured_ones():
    table = text(ROOT / "README.md").partition("## Headline figures")[2].partition("\n## ")[0]
    measured = RERUN.NUMBER.findall(text(ROOT / "docs/measured.md"))
    assert set(RERUN.NUMBER.findall(table)) - set(measured) == set()


@pytest.mark.examples
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs(path, tmp_path, request):
    notebook = nbformat.read(path, 4)
    if "rd.datasets" in text(path):
        request.getfixturevalue("data")
    assert any(cell.get("outputs") for cell in notebook.cells), "commit it with its outputs"
    nbclient.NotebookClient(notebook, timeout=900).execute(cwd=tmp_path)


def test_the_api_page_names_everything_public():
    page = text(ROOT / "docs/api.md")
    assert [name for name in rd.__all__ if not re.search(rf"`(rd\.)?{name}\b", page)] == []
    assert all(getattr(rd, name).__doc__ for name in rd.__all__)


@pytest.mark.parametrize(
    "page",
    [*PAGES, *sorted(ROOT.glob("models/*/README.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def public_functions():
    found = {name: getattr(rd, name) for name in rd.__all__}
    for name, home in list(found.items()):
        members = vars(home) if inspect.ismodule(home) else ()
        for member in (each for each in members if each[0] != "_"):
            own = getattr(members[member], "__module__", "") == home.__name__
            if own or member in getattr(home, "__all__", ()):
                found[f"{name}.{member}"] = members[member]
    return {name: each for name, each in found.items() if inspect.isfunction(each)}


def test_every_public_function_documents_its_parameters_its_result_and_an_example():
    lacking = []
    for name, function in public_functions().items():
        doc = inspect.getdoc(function)
        heads = re.findall(r"^\*{0,2}(\w+(?:, \w+)*)(?: : .*)?$", doc, re.M)
        wanted = {*inspect.signature(function).parameters, "Returns", "Examples"}
        lacking += [(name, each) for each in wanted - set(", ".join(heads).split(", "))]
    assert lacking == []

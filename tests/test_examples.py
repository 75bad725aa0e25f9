"""Run the notebooks, and the code in the README and the docs."""

import inspect
import re
import shlex
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest

import rankdepth as rd

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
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
    shell = "\n".join(re.findall(r"```sh\n(.*?)```", text(page), re.S))
    runs = [["-m", *shlex.split(line, comments=True)] for line in COMMAND.findall(shell)]
    for words in [*runs, ["-c", "\n".join(PYTHON.findall(text(page)))]]:
        done = python(*words, cwd=tmp_path)
        assert done.returncode == 0, done.stderr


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

import gc
import os
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Compiling makes millions of small objects, which the usual threshold would scan again and again.
gc.set_threshold(100_000)

#: These files need the same programs and fits, which two workers would each make.
DEPTH_KERNELS = {"commands", "default_depth", "depth_result", "released", "results"}
#: The slow tests, by part of their name. CI has time to run them under one version of PyMC only.
LONG = (
    "test_caching.py", "test_commands.py", "test_named_cliff.py", "test_default_depth.py",
    "test_groups.py", "test_against_elo.py", "test_replicability.py",
    "test_sensitivity.py", "test_shared_ties.py", "test_study.py", "test_nutpie_finds",
    "test_own_forms.py", "test_a_change_to_the_graph",
)  # fmt: skip


def pytest_addoption(parser):
    parser.addoption("--brief", action="store_true", help="leave out the slow tests in LONG")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Give each file to one worker, and those of `DEPTH_KERNELS` to the same one."""
    if config.getoption("brief"):
        items[:] = [item for item in items if not any(part in item.nodeid for part in LONG)]
    for item in items:
        name = item.path.stem.removeprefix("test_")
        item.add_marker(pytest.mark.xdist_group("depth" if name in DEPTH_KERNELS else name))


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("RANKDEPTH_DATA"):
        pytest.skip("RANKDEPTH_DATA does not name a folder of real data")
    return Path(os.environ["RANKDEPTH_DATA"]).resolve()


@pytest.fixture(scope="session")
def reference(data):
    if not (data.parent / "reference").is_dir():
        pytest.skip("there is no folder of reference values beside RANKDEPTH_DATA")
    return data.parent / "reference"


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.fixture
def cli():
    """Run the command in this process. Anything but a clean exit fails the test."""
    from typer.testing import CliRunner

    from rankdepth.cli.app import app

    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def python():
    def run(*words, **options):
        return subprocess.run(
            [sys.executable, *map(str, words)], capture_output=True, text=True, **options
        )

    return run


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")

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

SHORT_CHAINS = pytest.param(
    {"draws": 200, "tune": 100, "chains": 2},
    id="short",
    marks=pytest.mark.filterwarnings("ignore:.*Do not trust this fit"),
)
DEFAULT_CHAINS = pytest.param({}, id="default", marks=pytest.mark.calibration)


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


@pytest.fixture(scope="session")
def built_command():
    """Typer takes longer to build it than most calls take to run."""
    from typer.main import get_command

    from rankdepth.cli.app import app

    return get_command(app)


@pytest.fixture
def cli(built_command, monkeypatch):
    """Run the command in this process. Anything but a clean exit fails the test."""
    from typer.testing import CliRunner

    from rankdepth.cli.app import app

    monkeypatch.setattr("typer.testing._get_command", lambda _: built_command)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def blank_images(monkeypatch):
    """Figures are made, and saved as blanks. Laying them out is most of a report's time."""
    from matplotlib.figure import Figure

    save = Figure.savefig
    monkeypatch.setattr(
        Figure, "savefig", lambda _, *where, **how: save(Figure((1, 1)), *where, **how)
    )


@pytest.fixture(params=[SHORT_CHAINS, DEFAULT_CHAINS])
def effort(request):
    """A fit's options: short chains, and in the calibrations the default, which must converge."""
    return request.param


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

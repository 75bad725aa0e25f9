"""What all results share: saving, immutability, and users' text staying text."""

import csv
import json
import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import QUIET, pair, short_chains
from hypothesis import given
from hypothesis import strategies as st

import rankdepth as rd
from rankdepth.display.style import label_points, new_figure, plain
from rankdepth.display.text import as_lines

LABELS = [
    "<script>alert(1)</script>",
    "$\\frac{$",
    "[bold]x[/]",
    "=1+1",
    "\x1b[31mred",
    "名前",
    "_x",
    "NA",
]
KINDS = [
    "window", "bayes", "depths", "hall_schimek", "elo", "bt", "ratings", "raters", "bootstrap",
    "sensitivity", "sensitivities", "study", "overlap", "drift", "ballots", "board", "replicate",
]  # fmt: skip


@pytest.fixture(scope="module")
def results():
    rng, short = np.random.default_rng(0), {"draws": 50, "tune": 50, "chains": 2, **QUIET}
    items = LABELS + [f"g{i}" for i in range(40)]
    frame = pd.DataFrame(rng.normal(-np.arange(48.0)[:, None], 3, (48, 3)), items, LABELS[:3])
    votes = pd.DataFrame({role: rng.choice(LABELS, 200) for role in ("a", "b", "rater")})
    votes = votes.assign(outcome=rng.choice([0, 0.5, 1], 200), x=rng.random(200), t=range(200))
    with pytest.warns(rd.RankdepthWarning, match="'NA' is rated"):
        votes, dated = (
            rd.Comparisons.from_frame(votes, **columns)
            for columns in ({"covariates": "x"}, {"time": "t", "group": "rater"})
        )
    scores = rd.Scores.from_frames(
        {c: pd.DataFrame(rng.random((8, 8)), LABELS, LABELS) for c in LABELS[:2]}
    )
    with short_chains():
        lists = rd.Rankings.from_scores(frame)
        made = {
            "window": rd.window_depth(lists, window=5),
            "bayes": rd.bayes_depth(lists, end="both", reference=lists.names[0], **short),
            "hall_schimek": rd.hall_schimek_depth(lists),
            "overlap": rd.overlap(lists),
            "elo": rd.elo(votes, runs=10, n_bootstrap=10),
            "bt": rd.bradley_terry(votes, order_effect=True, rater_effects=True, **short),
            "drift": rd.bradley_terry(dated, drift=True, varies_by="group", **short),
            "ballots": rd.plackett_luce(
                rd.Ballots.from_orders([LABELS, LABELS[::-2]]), method="laplace", **short
            ),
            "board": rd.leaderboard(scores, LABELS[0]),
            "replicate": rd.replicability(
                rd.Rankings.from_ranks(
                    rd.simulate.effects(200, 50, random_seed=1).data.ranks.set_axis(
                        LABELS[:2], axis=1
                    )
                ),
                **short,
            ),
            "raters": rd.rater_progress(votes),
            "bootstrap": rd.rank_sensitivity(scores),
            "sensitivity": rd.bayes_sensitivity(scores, **short),
            "study": rd.run_study(
                {LABELS[0]: {"function": "planted", "n_items": 50, "k": 9}},
                {LABELS[1]: "window_depth"},
                replicates=3,
                workers=1,
                **QUIET,
            ),
        }
    for name, first, second in (
        ("depths", "window", "bayes"),
        ("ratings", "elo", "bt"),
        ("sensitivities", "bootstrap", "sensitivity"),
    ):
        made[name] = rd.compare(made[first], made[second])
    return made


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.addresses = set(), []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.names.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_result_survives_saving_and_keeps_text_as_text(results, kind, tmp_path, cli):
    result = results[kind]
    loaded = rd.load(result.save(tmp_path / "result.nc"))
    assert type(loaded) is type(result)
    assert loaded.data.identical(result.data)
    assert loaded.to_dict() == result.to_dict() == pickle.loads(pickle.dumps(result)).to_dict()
    for name, table in result.tables().items():
        assert loaded.tables()[name].equals(table)
    json.dumps(result.to_dict(), allow_nan=False)

    shown = cli("show", tmp_path / "result.nc", "--out", tmp_path / "out")
    assert shown.exit_code == 0
    assert "\x1b" not in shown.output + repr(result)
    page = Tags((tmp_path / "out/report.html").read_text(encoding="utf-8"))
    assert "script" not in page.names | Tags(result._repr_html_()).names
    assert page.addresses
    assert all(address.startswith("data:image/") for address in page.addresses)
    for path in (tmp_path / "out").glob("*.csv"):
        cells = [
            cell
            for row in csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
            for cell in row
        ]
        assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.slow
def test_labels_are_exact_in_json_and_literal_elsewhere(results, tmp_path, cli):
    path = results["elo"].save(tmp_path / "elo.nc")
    assert set(json.loads(cli("show", path, "--json").stdout)["elo"]["ratings"]) == set(LABELS)
    shown = cli("show", path, "--out", tmp_path).stdout
    assert "[bold]x[/]" in shown
    assert "\\x1b[31mred" in shown
    assert "'=1+1" in pd.read_csv(tmp_path / "elo_summary.csv")["item"].tolist()
    assert plain("$5 or $6") == r"\$5 or \$6"


@pytest.mark.slow
@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1),
        min_size=3,
        max_size=8,
        unique=True,
    )
)
def test_any_label_survives_saving(tmp_path_factory, labels):
    result = rd.window_depth(
        rd.Rankings.from_orders({labels[0]: labels, labels[1]: labels[::-1]}), window=1
    )
    loaded = rd.load(result.save(tmp_path_factory.getbasetemp() / "labels.nc"))
    assert loaded.rankings.items.tolist() == labels
    assert loaded.rankings.names == tuple(labels[:2])


@pytest.mark.slow
def test_a_result_cannot_be_changed(results):
    result = results["elo"]
    with pytest.raises(AttributeError):
        result.ratings = None
    with pytest.raises(ValueError, match="read-only"):
        result.data["runs"]["rating"].values[0] = 0
    result.data["runs"]["extra"] = 1
    result.settings["k"] = 1
    assert "extra" not in result.data["runs"]
    assert result.settings["k"] == 100


@pytest.mark.slow
def test_a_saved_file_is_plain_netcdf_with_its_provenance(results, tmp_path):
    with xr.open_datatree(results["bayes"].save(tmp_path / "fit.nc"), engine="h5netcdf") as tree:
        assert tree["posterior"]["k"].dims == ("chain", "draw")
        assert {"input", "sample_stats", "observed_data"} <= set(tree.children)
        assert tree.attrs["format_version"] == 4
        assert json.loads(tree.attrs["settings"])["random_seed"] == 0
        assert "stray" in json.loads(tree.attrs["priors"])
        assert "nutpie" in json.loads(tree.attrs["versions"])


@pytest.mark.slow
def test_damaged_foreign_and_newer_files_are_told_apart(results, tmp_path):
    path = results["window"].save(tmp_path / "r.nc")
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(rd.InputError, match="damaged"):
        rd.load(path)
    tree = results["window"].data
    trees = {
        "newer release": tree.copy(),
        "not a result": xr.DataTree(xr.Dataset({"x": 1})),
        "part of the result is missing": tree.drop_nodes("pairs"),
    }
    trees["newer release"].attrs["format_version"] = 99
    for message, each in trees.items():
        each.to_netcdf(path, engine="h5netcdf")
        with pytest.raises(rd.InputError, match=message):
            rd.load(path)


@pytest.mark.usefixtures("blank_images")
@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_earlier_output_whole(tmp_path, monkeypatch, error):
    rd.write_report({"window": rd.window_depth(pair(range(30)))}, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def half_written(path, *_, **__):
        with path.open("wb") as file:
            file.write(b"half")
        raise error

    other = rd.window_depth(pair(range(40)))
    expected = rd.InputError if isinstance(error, OSError) else KeyboardInterrupt
    monkeypatch.setattr("pathlib.Path.write_text", half_written)
    with pytest.raises(expected):
        rd.write_report({"window": other}, tmp_path)
    monkeypatch.setattr("pathlib.Path.write_bytes", half_written)
    with pytest.raises(expected):
        other.save(tmp_path / "window.nc")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_printed_table_lines_up_whatever_the_script():
    names = ["Zoe\u0308", "東京", "x" * 70, "plain"]
    lines = as_lines(pd.DataFrame({"votes": [1, 20, 3, 4]}, pd.Index(names, name="item")), 9)
    assert lines.splitlines() == [
        " " * 56 + "item votes",
        " " * 57 + "Zoe\u0308     1",
        " " * 56 + "東京    20",
        "x" * 57 + "...     3",
        " " * 55 + "plain     4",
    ]


def test_a_label_goes_to_the_side_that_has_no_points():
    _, (axes,) = new_figure("", (5, 5))
    axes.plot([0, 10, 5, 5.5, 4.5], [0, 10, 5, 5.2, 5.2], "o")
    label_points(axes, [5], [5], ["a long name"])
    (note,) = axes.texts
    assert note.get_window_extent().y1 < axes.transData.transform((5, 5))[1]


def test_loading_only_reads(root, monkeypatch):
    def fail(*_, **__):
        raise AssertionError("It worked something out.")

    for kind in (rd.BayesDepth, rd.BradleyTerry, rd.Replicability):
        for name in ("to_dict", "predictive_check", "summary"):
            monkeypatch.setattr(kind, name, fail)
    for name in ("depth", "bradley_terry", "replicability"):
        assert rd.load(root / f"models/{name}/fit.nc").settings

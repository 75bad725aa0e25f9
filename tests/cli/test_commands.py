import json
import signal
import subprocess
import sys

import pytest

import rankdepth as rd


@pytest.fixture
def examples(root):
    return {kind: root / f"examples/simulated_{kind}.csv" for kind in ("lists", "votes", "scores")}


@pytest.mark.slow
def test_depth_answers_first_and_writes_everything(cli, examples, tmp_path):
    done = cli("depth", examples["lists"], "--out", tmp_path)
    assert done.stdout.startswith("The lists agree from the top to a depth of 120 of 400")
    assert "stopping rule" in done.stdout
    assert "How the input was read" in done.stdout
    assert {"bayes.nc", "window.nc", "bayes_items.csv", "comparison_figure.png", "report.html"} <= {
        p.name for p in tmp_path.iterdir()
    }
    assert json.loads(cli("show", tmp_path / "bayes.nc", "--json").stdout)["bayes"]["k"] == 120


def test_depth_flags_reach_the_library(cli, examples):
    flags = [
        "--method",
        "window",
        "--window",
        9,
        "--alpha",
        0.01,
        "--weights",
        "linear",
        "--reference",
        "second",
    ]
    out = json.loads(cli("depth", examples["lists"], *flags, "--json").stdout)
    lists = rd.read_rankings(examples["lists"], lists=["second", "first"])
    assert out["window"] == rd.window_depth(lists, window=9, alpha=0.01, weights="linear").to_dict()


@pytest.mark.slow
@pytest.mark.usefixtures("blank_images")
@pytest.mark.parametrize(("second", "words"), [("pqrstu", "identical"), ("utsrqp", "no agreement")])
def test_depth_on_short_identical_and_reversed_lists(cli, write, second, words, tmp_path):
    done = cli(
        "depth",
        write("\n".join("pqrstu"), "a.txt"),
        write("\n".join(second), "b.txt"),
        "--out",
        tmp_path / "out",
    )
    assert words in done.stdout.splitlines()[0]


@pytest.mark.usefixtures("blank_images")
def test_rate_with_groups_spellings_and_item_covariates(cli, write, tmp_path):
    rows = [
        f"{a},{b},{o},{g}"
        for g in ("old", "young")
        for a, b, o in ["xyL", "yzL", "xzL", "zxR", "yxR", "xz?"] * 3
    ]
    path, traits = (
        write("left,right,choice,age\n" + "\n".join(rows)),
        write("name,size\nx,3\ny,2\nz,1\n", "traits.csv"),
    )
    flags = [
        "--outcomes",
        "L=a",
        "--outcomes",
        "R=b",
        "--outcomes",
        "?=tie",
        "--group",
        "age",
        "--fit",
        "laplace",
    ]
    out = json.loads(
        cli(
            "rate", path, *flags, "--item-covariates", traits, "--json", "--out", tmp_path / "out"
        ).stdout
    )
    assert list(out["elo"]["ratings"]) == list(out["bayes"]["ratings"]) == ["x", "y", "z"]
    assert out["n_ties"] == 6
    assert rd.read_rankings(tmp_path / "out/groups.csv").names == ("old", "young")


def test_sensitivity_from_one_file_or_one_per_condition(cli, examples, write):
    out = json.loads(
        cli(
            "sensitivity",
            examples["scores"],
            "--condition",
            "optimiser",
            "SGD",
            "Adam",
            "--low",
            0,
            "--high",
            1,
            "--json",
        ).stdout
    )
    scores = rd.read_scores(examples["scores"], condition="optimiser", low=0, high=1)
    assert out["bootstrap"]["tau"] == rd.rank_sensitivity(scores, "SGD", "Adam").tau
    assert out["bayes"]["diagnostics"]["converged"]
    paths = [write(scores.table(c).to_csv(), f"{c}.csv") for c in ("SGD", "Adam")]
    apart = json.loads(
        cli(
            "sensitivity", *paths, "--low", 0, "--high", 1, "--method", "bootstrap", "--json"
        ).stdout
    )
    assert apart["bootstrap"]["table"] == out["bootstrap"]["table"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("depth nowhere.csv", "No such file"),
        ("depth {lists} --window 400", "longer than the list"),
        ("depth {lists} --window -3", "window"),
        ("depth {lists} --reference third", "'third'"),
        ("depth {lists} --out {votes}/x", "not a folder"),
        ("depth {lists} --random-seed -1", "random_seed"),
        ("rate {lists}", "--winner"),
        ("rate {votes} --runs 0 --method elo", "runs"),
        ("rate {votes} --outcomes skip", "outcomes"),
        ("sensitivity {scores}", "--condition"),
        ("sensitivity {scores} --condition optimiser Adam", "two of its conditions"),
        ("sensitivity {scores} --condition optimiser Adam Lion", "No condition 'Lion'"),
        ("show {lists}", "not a netCDF"),
        ("study {lists}", "Cannot read the study"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(cli, examples, words, message):
    done = cli(*(word.format(**examples) for word in words.split()))
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.slow
def test_help_and_the_classical_commands_load_no_pymc_or_jax(python, examples, tmp_path):
    commands = [
        ["--help"],
        ["depth", str(examples["lists"]), "--method", "window", "--out", str(tmp_path)],
        ["rate", str(examples["votes"]), "--fit", "laplace"],
        [
            "sensitivity",
            str(examples["scores"]),
            "--condition",
            "optimiser",
            "--method",
            "bootstrap",
        ],
        ["show", str(tmp_path / "window.nc")],
    ]
    script = (
        "import sys\nfrom rankdepth.cli.app import app\n"
        f"for words in {commands!r}:\n"
        "    assert not app(words, standalone_mode=False)\n"
        "    assert words != ['--help'] or 'numpy' not in sys.modules\n"
        "sys.exit(', '.join({'pymc', 'pytensor', 'arviz', 'jax'} & set(sys.modules)) or 0)"
    )
    done = python("-c", script)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_while_sampling_leaves_no_result(examples, tmp_path):
    # A test runner in the background ignores Ctrl-C, and so would its child.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    log = "from rankdepth.inference import progress; progress._LOG_EVERY = 0"
    words = [
        "-c",
        f"{heed}; {log}; from rankdepth.cli.app import main; main()",
        "depth",
        examples["lists"],
    ]
    words += ["--draws", "20000", "--shape", "fade", "--out", tmp_path / "out"]
    with subprocess.Popen([sys.executable, *words], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Sampling"))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_files_are_written_when_nobody_reads_the_output(examples, tmp_path):
    words = ["-m", "rankdepth", "depth", examples["lists"], "--method", "window", "--out", tmp_path]
    with subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert (tmp_path / "report.html").exists()


@pytest.mark.slow
def test_looking_up_a_kind_of_result_loads_no_slow_part_of_scipy(python):
    script = (
        "import sys\nfrom rankdepth.registry import result_kinds\nresult_kinds()\n"
        "sys.exit(', '.join({'scipy.signal', 'scipy.stats'} & set(sys.modules)) or 0)"
    )
    done = python("-c", script)
    assert done.returncode == 0, done.stderr


def test_a_folder_of_results_names_its_files(cli, tmp_path):
    (tmp_path / "bayes.nc").touch()
    assert "bayes.nc" in cli("show", tmp_path).stderr

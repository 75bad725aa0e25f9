"""Public data: downloads from a local mirror, and the command that fetches them."""

import functools
import hashlib
import http.server
import threading

import numpy as np
import pandas as pd
import pytest

import rankdepth as rd


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    content = b"GENE\tID\nNA\t1\n"
    (tmp_path / "site/folder").mkdir(parents=True)
    (tmp_path / "site/folder/CEGv2.txt").write_bytes(content)
    source = rd.datasets.Source("A test.", "folder", hashlib.sha256(content).hexdigest())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setitem(rd.datasets.SOURCES, "CEGv2.txt", source)
        monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setenv("RANKDEPTH_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("RANKDEPTH_DATA", raising=False)
        yield server
        server.shutdown()


def test_a_download_is_checked_and_kept(mirror, tmp_path):
    served = tmp_path / "site/folder/CEGv2.txt"
    content = served.read_bytes()
    served.write_bytes(b"altered")
    with pytest.raises(rd.InputError, match="checksum"):
        rd.datasets.fetch("CEGv2.txt")
    served.write_bytes(content)
    assert rd.datasets.essential_genes().tolist() == ["NA"]
    served.unlink()
    assert rd.datasets.fetch("CEGv2.txt").read_bytes() == content


def test_without_a_network_the_error_says_what_to_do(mirror):
    mirror.shutdown()
    mirror.server_close()
    for name in ("CEGv2.txt", "breast.csv"):
        with pytest.raises(rd.InputError, match="RANKDEPTH_DATA"):
            rd.datasets.fetch(name)


def test_local_files_pass_their_checksums_and_give_the_fold_changes(data):
    assert all(rd.datasets.fetch(name).is_file() for name in rd.datasets.SOURCES)
    expected = pd.read_csv(data / "hap1_fold_change.csv", index_col="GENE", keep_default_na=False)
    assert np.allclose(rd.datasets.hap1_fold_change().loc[expected.index], expected, atol=1e-3)
    assert rd.datasets.llm_votes().n_ties == 3471


@pytest.mark.slow
def test_a_mirror_needs_its_scheme(mirror, monkeypatch):
    monkeypatch.setenv("RANKDEPTH_MIRROR", "127.0.0.1")
    with pytest.raises(rd.InputError, match="must start with"):
        rd.datasets.fetch("CEGv2.txt")


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(mirror, tmp_path):
    (tmp_path / "cache").write_text("a file, where the folder should be")
    with pytest.raises(rd.InputError, match="Cannot write to the cache"):
        rd.datasets.fetch("CEGv2.txt")


def test_the_command_fetches_a_file_and_replaces_none(mirror, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "uea.csv (no download)" in cli("data").stdout
    assert [cli("data", "CEGv2.txt").stdout for _ in "12"] == ["Wrote CEGv2.txt. A test.\n"] * 2
    assert (tmp_path / "CEGv2.txt").read_text() == "GENE\tID\nNA\t1\n"
    (tmp_path / "CEGv2.txt").write_text("mine")
    assert cli("data", "CEGv2.txt").exit_code == 2
    assert (tmp_path / "CEGv2.txt").read_text() == "mine"

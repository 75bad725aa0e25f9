"""Public data sets: downloaded once and checked, or read from the folder `RANKDEPTH_DATA`."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pooch

from rankdepth.data.comparisons import Comparisons, read_comparisons
from rankdepth.errors import InputError, check_choice

_HOST = "https://raw.githubusercontent.com"
_BAGEL = "hart-lab/bagel/53388adbb4fb0931e5c9dda135502be19e4555f0"
_LLMFAO = "dustalov/llmfao/9e224e94a40129fd6e1e1529b962307e84af40da"
_PEAKS = "ENCODE peaks. github.com/nboley/idr, GPL-2."


class Source(NamedTuple):
    """Whom to credit for a file, and where it is downloaded from if it can be."""

    credit: str
    folder: str | None = None
    sha256: str | None = None


SOURCES = {
    "reads_hap1.txt": Source(
        "CRISPR guide counts in HAP1 cells. The Hart lab, github.com/hart-lab/bagel, MIT licence.",
        _BAGEL,
        "7638bc6237cf8a3e2302fcd969d014b041819669b37f2f87bc1f7cfbc45ca8a7",
    ),
    "CEGv2.txt": Source(
        "Core essential genes. The Hart lab, github.com/hart-lab/bagel, MIT licence.",
        _BAGEL,
        "1b1df46f829e2c47dc8a4c164f60f5f1dc67513bafba7d8b9609421e0c75d27e",
    ),
    "crowd-comparisons.csv": Source(
        "LLMFAO, crowd workers' votes on language models. Dmitry Ustalov, "
        "github.com/dustalov/llmfao, CC BY 4.0.",
        _LLMFAO,
        "106564a4bf06f047a4662979384313c22d9b4ca901e780f9e8419f8e5581adb1",
    ),
    "gpt4-crowd-comparisons.csv": Source(
        "LLMFAO, the same pairs judged by GPT-4. Dmitry Ustalov, github.com/dustalov/llmfao, "
        "CC BY 4.0.",
        _LLMFAO,
        "86553cbbcb15b030e16fba8dfa7370e8141ff1ab508342f6a18c6fdd908c7d0b",
    ),
    "hap1_fold_change.csv": Source(
        "Derived from reads_hap1.txt, as hap1_fold_change() does. MIT licence."
    ),
    "breast.csv": Source(
        "Genes in three breast-cancer studies. github.com/cran/TopKLists, LGPL-3."
    ),
    "crohns.tsv": Source("Crohn's disease z-scores. github.com/dhimmel/stargeo, CC0."),
    "colitis.tsv": Source("Colitis z-scores. github.com/dhimmel/stargeo, CC0."),
    "physical.csv": Source(
        "Choices among images. Andrew Clark, github.com/gobbios/EloChoice, GPL-3."
    ),
    "arena_counts.csv": Source("Chatbot Arena votes. github.com/suquark/leaderbot, BSD-3."),
    "international_results.csv": Source(
        "Football matches. github.com/martj42/international_results, CC0."
    ),
    "baseball.csv": Source("Baseball wins. github.com/cran/BradleyTerry2, GPL-2+."),
    "citations.csv": Source("Journal citations. github.com/cran/BradleyTerry2, GPL-2+."),
    "pudding.csv": Source("Davidson's (1970) tastings. github.com/hturner/PlackettLuce, GPL-3."),
    "geobench.csv": Source("GEO-Bench scores. github.com/nilsleh/evaluma, Apache-2.0."),
    **{
        f"GSE{n}.csv": Source("Gene expression. github.com/csbl-usp/MetaVolcanoR, GPL-3.")
        for n in (12050, 24883, 25401, 27949, 29718)
    },
    "ENCFF000XUK-chr21.regionPeak.gz": Source(
        _PEAKS,
        "nboley/idr/6233391c1081820bc9ecb937648982ba2f7b1e17/tests/data",
        "08e5f75de1e9bc2bb13577c548bc7d55f5f73fa868ec3906d97680d2fdbec0e6",
    ),
    "ENCFF000XUL-chr21.regionPeak.gz": Source(
        _PEAKS,
        "nboley/idr/3eaec187f56740088acf2f87d0a58990b6e2e1a1/tests/data",
        "e99f08fb4c9f633d353f222c2e2b0055ba2b6d00113dfb358f6ab055f297d398",
    ),
    "cems.csv": Source(
        "Preferences among universities. Dittrich, Hatzinger and Katzenbeisser, "
        "github.com/cran/BradleyTerry2, GPL-2+."
    ),
    "baboons.csv": Source("Contests among baboons. github.com/gobbios/EloRating, GPL-2+."),
    "doubles.csv": Source(
        "Tennis doubles. Jeff Sackmann, Tennis Abstract, github.com/JeffSackmann/tennis_atp, "
        "CC BY-NC-SA 4.0."
    ),
    "nascar.csv": Source("Races. Hunter (2004), github.com/hturner/PlackettLuce, GPL-3."),
    "uea.csv": Source("Accuracies. Ismail Fawaz and others, github.com/hfawaz/dl-4-tsc, GPL-3."),
    **{f"solver_{n}.csv": Source("Simulated, after evaluma's tutorial.") for n in (4, 6, 10)},
}


def credit(name: str) -> str:
    """A file's origin and licence.

    Parameters
    ----------
    name : str
        A key of `SOURCES`.

    Returns
    -------
    str

    Examples
    --------
    >>> credit("crohns.tsv")
    "Crohn's disease z-scores. github.com/dhimmel/stargeo, CC0."
    """
    check_choice("The data set", name, SOURCES)
    return SOURCES[name].credit


def fetch(name: str) -> Path:
    """The path of a file: in `RANKDEPTH_DATA` if it is there, and otherwise in a cache.

    `RANKDEPTH_MIRROR` names another server with the same paths.

    Parameters
    ----------
    name : str
        A key of `SOURCES`.

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> fetch("CEGv2.txt")  # doctest: +SKIP
    """
    origin = credit(name)
    _, folder, sha256 = SOURCES[name]
    local = os.environ.get("RANKDEPTH_DATA")
    if local and (path := Path(local, name)).is_file():
        if sha256 and pooch.file_hash(path) != sha256:
            raise InputError(f"{path} is not the published file: its SHA-256 is not {sha256}.")
        return path
    by_hand = "put it in a folder, and set the environment variable RANKDEPTH_DATA to that folder"
    if folder is None:
        raise InputError(
            f"{name} is not downloaded for you ({origin}) Get it from there, {by_hand}."
        )
    url = f"{os.environ.get('RANKDEPTH_MIRROR', _HOST)}/{folder}/{name}"
    if not url.startswith(("http://", "https://", "ftp://")):
        raise InputError(f"RANKDEPTH_MIRROR must start with https:// or http://; got {url}.")
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", name, pooch.os_cache("rankdepth")))
    except ValueError as error:
        raise InputError(
            f"The download of {url} has the wrong checksum, and was discarded."
        ) from error
    except OSError as error:
        if error.filename:
            raise InputError(
                f"Cannot write to the cache at {error.filename}: {error.strerror}. Set "
                "XDG_CACHE_HOME to a folder that can be written."
            ) from error
        raise InputError(
            f"Cannot download {url}. Fetch it on a machine with a network, {by_hand}."
        ) from error


def hap1_fold_change() -> pd.DataFrame:
    """Each gene's mean log2 fold change in three replicates of a CRISPR screen. Lowest is best.

    Returns
    -------
    DataFrame
        A row per gene and a column per replicate.

    Examples
    --------
    >>> import rankdepth as rd
    >>> rd.Rankings.from_scores(hap1_fold_change(), ascending=True)  # doctest: +SKIP
    """
    reads = pd.read_csv(fetch("reads_hap1.txt"), sep="\t", index_col="GENE", keep_default_na=False)
    counts = reads.select_dtypes("number")
    shares = np.log2((counts + 5) / counts.sum())
    return shares.iloc[:, 1:].sub(shares.iloc[:, 0], axis=0).groupby("GENE").mean()


def essential_genes() -> pd.Index:
    """The symbols of 684 genes that are known to be essential.

    Returns
    -------
    pandas.Index

    Examples
    --------
    >>> "RPL11" in essential_genes()  # doctest: +SKIP
    True
    """
    return pd.read_csv(fetch("CEGv2.txt"), sep="\t", index_col="GENE", keep_default_na=False).index


def llm_votes(judge: Literal["crowd", "gpt4"] = "crowd") -> Comparisons:
    """Votes on 59 language models, by crowd workers or by GPT-4.

    Parameters
    ----------
    judge : {"crowd", "gpt4"}
        Whose votes.

    Returns
    -------
    Comparisons

    Examples
    --------
    >>> llm_votes("crowd").n_votes  # doctest: +SKIP
    8931
    """
    check_choice("judge", judge, ("crowd", "gpt4"))
    name = "gpt4-crowd-comparisons.csv" if judge == "gpt4" else "crowd-comparisons.csv"
    return read_comparisons(fetch(name))


#: The files that are computed from a download.
DERIVED = {"hap1_fold_change.csv": hap1_fold_change}

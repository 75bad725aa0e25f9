"""A column that would change the meaning of the used ones is used, or asked about."""

import numpy as np
import pandas as pd
import pytest
from helpers import asked, doubts_allowed

import rankdepth as rd
from rankdepth.data.peaks import as_bed

RNG = np.random.default_rng(5)
TALLY = "p1,p2,p3,{}\nx,y,z,70\nz,y,x,2\nz,x,y,5\ny,z,x,3\n"
PLACES = {"places": ["p1", "p2", "p3"]}


@pytest.mark.parametrize("name", ["voters", "Number of ballots", "n_votes", "Freq", "count"])
def test_a_count_of_voters_is_used(write, name):
    assert rd.read_ballots(write(TALLY.format(name)), **PLACES).n_ballots == 80
    assert rd.read_comparisons(write(f"winner,loser,{name}\nx,y,7\ny,x,2\n")).n_votes == 9


@pytest.mark.parametrize("name", ["Anzahl", "weight"])
def test_a_number_that_may_count_voters_is_asked(write, name):
    flags = asked(rd.read_ballots, write(TALLY.format(name)), **PLACES)
    assert flags == [f"--weight {name}", f"--ignore {name}"]


def test_a_label_or_a_horses_weight_is_no_count(write):
    assert rd.read_comparisons(write("winner,loser,voter_number\nx,y,7\ny,x,2\n")).n_votes == 2
    race = "ballot,item,place,weight\n1,x,1,57\n1,y,2,54\n2,x,2,58\n2,y,1,54\n"
    assert rd.read_ballots(write(race)).n_ballots == 2


def test_ties_in_a_column_of_results_count(write):
    assert rd.read_comparisons(write("winner,loser,result\nx,y,win\ny,x,draw\n")).n_ties == 1
    counts = write("a,b,wins_a,wins_b,level\nx,y,0,0,3\ny,z,2,1,0\n")
    assert asked(rd.read_comparisons, counts) == ["--ties level", "--ignore level"]


def test_blanks_that_decide_the_ranking_are_asked(write):
    places = "p1,p2,p3\n" + "x,y,\n" * 20 + "y,x,z\n" * 6 + "w,x,y\n" * 4
    assert asked(rd.read_ballots, write(places), **PLACES) == ["--top-k", "--no-top-k"]
    triads = pd.DataFrame([RNG.permutation(8)[:3] for _ in range(200)], columns=PLACES["places"])
    assert rd.Ballots.from_frame("i" + triads.astype(str), **PLACES).n_ballots == 200


# Dates

DAYS = pd.date_range("2023-01-01", periods=90, freq="5D")
VOTES = pd.DataFrame({"winner": [*"xyz"] * 30, "loser": [*"yzx"] * 30})


@pytest.mark.parametrize("name", ["Date", "played_on", "created_at"])
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %H:%M", "%d.%m.%Y", "%d %b %Y"])
def test_a_column_of_dates_is_used(write, name, form):
    table = VOTES.assign(**{name: DAYS.strftime(form)}).sample(frac=1, random_state=0)
    votes = rd.read_comparisons(write(table.to_csv(index=False)))
    assert votes.details["time"].tolist() == DAYS.tolist()
    assert votes.time_of(DAYS[7].strftime(form)) == votes.time_of("2023-02-05")


def test_durations_and_birthdays_date_no_vote():
    frame = VOTES.assign(time=RNG.uniform(1, 9, 90), winner_dob=DAYS)
    assert not rd.Comparisons.from_frame(frame).dated
    assert not rd.Comparisons.from_frame(frame.assign(date=DAYS), ignore="date").dated


def test_dates_with_two_readings_are_asked(write):
    path = write("winner,loser,date\nx,y,01/02/2024\ny,x,03/04/2024\n")
    assert asked(rd.read_comparisons, path) == ["--time-format %d/%m/%Y", "--time-format %m/%d/%Y"]
    with pytest.raises(rd.InputError, match="not a date like 2024"):
        rd.Comparisons.from_frame(VOTES.assign(date=DAYS)).time_of("01/09/2024")
    gap = write("winner,loser,date\nx,y,2024-01-01\ny,x,\nx,y,2024-01-05\n")
    assert asked(rd.read_comparisons, gap) == ["--ignore date"]


# Lists


def variants(turned, strand=False):
    """Two studies of the same effects. The second counts the other allele where `turned`."""
    beta = np.linspace(-1, 1, 40)[RNG.permutation(40)]
    first = pd.DataFrame({"rsid": [f"rs{i}" for i in range(40)], "EA": "A", "NEA": "G", "b": beta})
    effect, other = ("t", "c") if strand else ("A", "G")
    second = first.assign(EA=np.where(turned, other, effect), NEA=np.where(turned, effect, other))
    return first, second.assign(b=np.where(turned, -beta, beta))


@pytest.mark.parametrize("strand", [False, True])
@pytest.mark.parametrize("ratio", [False, True])
def test_effects_are_turned_to_one_allele(write, strand, ratio):
    tables = variants(RNG.random(40) < 0.5, strand)
    tables = [t.assign(OR=np.exp(t.pop("b"))) if ratio else t for t in tables]
    paths = [write(table.to_csv(index=False), f"{i}.csv") for i, table in enumerate(tables)]
    ranks = rd.read_rankings(*paths).ranks
    assert ranks["0"].equals(ranks["1"])


def test_a_variant_with_other_alleles_is_dropped(write):
    first, second = variants(np.zeros(40, bool))
    second.loc[3, "NEA"] = "C"
    paths = [write(x.to_csv(index=False), f"{i}.csv") for i, x in enumerate([first, second])]
    with pytest.warns(rd.RankdepthWarning, match="rs3"):
        assert rd.read_rankings(*paths).n_items == 39


@pytest.mark.parametrize("names", ["gene_A fit_A gene_B fit_B", "gene fit gene.1 fit.1", "g f h k"])
def test_each_block_of_scores_has_its_own_labels(write, names):
    genes, scores = [f"g{i}" for i in range(12)], np.linspace(9, 2, 12).round(2)
    table = pd.DataFrame(
        dict(zip(names.split(), [genes, scores, genes[::-1], scores], strict=True))
    )
    assert rd.read_rankings(write(table.to_csv(index=False))).ranks.corr().iloc[0, 1] == -1
    paths = [write(table.to_csv(index=False), f"{i}.csv") for i in range(2)]
    assert rd.read_rankings(*paths, score=names.split()[3]).items[0] == "g11"


@pytest.mark.parametrize("name", [None, "peak_{}"])
def test_peaks_in_a_table_are_matched_by_position(write, name):
    pytest.importorskip("bioframe")
    peaks = pd.DataFrame({"Chromosome": ["chr1", "chr2"] * 20, "Start": np.arange(40) * 900})
    peaks = peaks.assign(End=peaks["Start"] + 300, fold=RNG.gamma(2, size=40) + 1)
    paths = []
    for i in range(2):
        own = peaks.assign(Start=peaks["Start"] + 50 * i).sample(frac=1, random_state=i)
        own = own.assign(name=[name.format(j) for j in range(40)]) if name else own
        paths.append(write(own.to_csv(index=False), f"{i}.csv"))
    ranks = rd.read_rankings(*paths).ranks
    assert len(ranks) == 40
    assert ranks["0"].equals(ranks["1"])


def test_genes_with_positions_are_still_matched_by_name(write):
    genes = pd.DataFrame({"gene": [*"uvwx"], "chr": 1, "start": [1, 5, 9, 2], "end": 20})
    text = genes.assign(tpm=[0.5, 3, 2, 7]).to_csv(index=False)
    lists = rd.read_rankings(write(text, "a.csv"), write(text, "b.csv"), score="tpm")
    assert list(lists.items) == [*"xvwu"]


def test_written_bed_has_the_same_columns_in_every_row():
    rows = as_bed(["chr1:5-9:+", "chr1:20-30"], [1, 0.5]).decode().splitlines()
    assert [row.split("\t")[5] for row in rows] == ["+", "."]


def test_a_summary_row_is_no_model_but_a_baseline_called_mean_is(write):
    table = pd.DataFrame({"u": [0.2, 0.6], "v": [0.3, 0.5]}, ["p", "q"]).rename_axis("model")
    for row, count in ((table.mean(), 2), ([0.1, 0.1], 3)):
        table.loc["Mean"] = row
        with doubts_allowed():
            assert len(rd.read_scores(write(table.to_csv())).models) == count


@pytest.mark.parametrize("name", ["annotator_id", "userId", "PROLIFIC_PID", "Email Address"])
def test_a_column_of_raters_is_used(write, name):
    votes = rd.read_comparisons(write(f"{name},user_rating,winner,loser\nu,1,x,y\nv,2,y,x\n"))
    assert list(votes.raters) == ["u", "v"]
    ballots = rd.read_ballots(write(f"p1,p2,p3,{name}\nx,y,z,u\nz,y,x,u\n"), **PLACES)
    assert list(ballots.details["rater"]) == ["u", "u"]


def test_a_long_table_of_peoples_ballots_may_list_only_their_top():
    tops = [*["xy", "yx", "xz"] * 9, *["wx"] * 5]
    rows = [(i, item, k + 1) for i, top in enumerate(tops) for k, item in enumerate(top)]
    long = pd.DataFrame(rows, columns=["voter", "item", "rank"])
    assert asked(rd.Ballots.from_frame, long, ballot="voter") == ["--top-k", "--no-top-k"]
    assert rd.Ballots.from_frame(long.rename(columns={"voter": "race"}), ballot="race")
    assert rd.Ballots.from_frame(long[:-6], ballot="voter")


def test_a_tally_is_known_by_its_rows(write):
    pairs = "winner,loser,Siege\nx,y,55\ny,x,3\nx,z,40\nz,x,9\ny,z,20\nz,y,21\n"
    assert asked(rd.read_comparisons, write(pairs)) == ["--count Siege", "--ignore Siege"]
    rows = [f"{row},{ward}" for ward in "NS" for row in TALLY.splitlines()[1:]]
    wards = write("\n".join(["p1,p2,p3,Anzahl,ward", *rows]))
    assert asked(rd.read_ballots, wards, **PLACES) == ["--weight Anzahl", "--ignore Anzahl"]


def test_a_column_called_date_is_never_passed_over(write):
    text = 'Date,winner,loser\n"{}",x,y\n"{}",y,x\n'
    days = "Sunday, January 01, 2023", "Monday, May 01, 2023"
    assert np.ptp(rd.read_comparisons(write(text.format(*days))).times("")) == 120
    with pytest.raises(rd.InputError, match=r"--time-format.*--ignore"):
        rd.read_comparisons(write(text.format("1. Mai 2023", "2. Juni 2023")))


def test_a_date_can_be_named_among_seconds_since_1970(write):
    votes = rd.read_comparisons(write("tstamp,winner,loser\n1672531200,x,y\n1682899200,y,x\n"))
    assert votes.time_of("2023-05-01") == votes.time_of("1682899200") == votes.times("")[1]


def test_alleles_under_other_names_are_used_or_asked(write):
    def files(*names):
        header = f"SNP,{','.join(names)},beta\n"
        rows = "rs1,A,G,2\nrs2,C,T,-1\nrs3,G,A,1\n", "rs1,G,A,-2\nrs2,T,C,1\nrs3,A,G,-1\n"
        return [write(header + text, f"{i}.csv") for i, text in enumerate(rows)]

    for names in (("coded_all", "noncoded_all"), ("INC_ALLELE", "DEC_ALLELE")):
        scores = rd.read_rankings(*files(*names)).scores
        assert scores.iloc[:, 0].equals(scores.iloc[:, 1])
    with pytest.raises(rd.InputError, match=r"effect_allele.*--ignore minor"):
        rd.read_rankings(*files("minor", "major"))


def test_positions_under_longer_names_are_used(write):
    pytest.importorskip("bioframe")
    header = "name,chromosome_name,start_position,end_position,score\n"
    rows = "peak_1,1,10,20,9\npeak_2,1,50,60,5\n", "peak_1,1,55,65,9\npeak_2,1,15,25,5\n"
    rows = [f"{each}peak_3,1,80,90,1\n" for each in rows]
    lists = rd.read_rankings(*(write(header + x, f"{i}.csv") for i, x in enumerate(rows)))
    assert lists.ranks.to_numpy().tolist() == [[1, 2], [2, 1], [3, 3]]


def test_a_column_of_totals_is_no_judge(write):
    table = "skater,J1,J2,J3,J4,Total\nx,1,1,2,1,5\ny,2,3,1,2,8\nz,3,2,3,3,11\n"
    assert rd.read_ballots(write(table), rows="items").n_ballots == 4

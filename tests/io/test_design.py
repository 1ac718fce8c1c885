"""Designs as studies publish them, and the options that settle what they mean."""

import warnings
from datetime import timedelta
from io import StringIO
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from skgenenet import ARDNetworkInferrer, GPStateSpaceModel, ProbabilisticPCA, read_expression
from skgenenet.datasets import make_circadian_clock
from skgenenet.io import FileFormatError, read_regulators

TWO = pd.DataFrame(
    {"A": [1.5, 2.5, 3.5, 4.5], "B": [8.0, 7, 6, 5]},
    pd.MultiIndex.from_product([["ko", "wt"], [0, 30]], names=["series", "time"]),
)
COUNTS = "gene,s1,s2,s3,s4\nA,1.5,2.5,3.5,4.5\nB,8,7,6,5\n"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(text, name="data.csv"):
    Path(name).write_text(text)
    return name


def read(text, sheet=None, **options):
    return read_expression(save(text), sheet and save(sheet, "sheet.csv"), **options)


@pytest.mark.parametrize(
    ("text", "sheet", "options"),
    [
        (COUNTS.replace("s1,s2,s3,s4", "ko_0min,ko_30min,wt_0min,wt_30min"), None, {}),
        (COUNTS.replace("s1,s2,s3,s4", "ko.0h.1,ko.30m.1,wt.0h.1,wt.30m.1"), None, {}),
        ("series,time,A,B\nko,0,1.5,8\n,30,2.5,7\nwt,0,3.5,6\n,30,4.5,5\n", None, {}),
        (
            TWO.rename_axis(["line", "age"]).to_csv(),
            None,
            {"series": "LINE", "time": "age"},
        ),
        (
            TWO.reset_index().melt(["series", "time"], var_name="orf").to_csv(),
            None,
            {"gene_column": "orf"},
        ),
        (
            COUNTS,
            "id,line,when\ns1,ko,pre\ns2,ko,0.5h\ns3,wt,pre\ns4,wt,30min\ns5,other,?\n",
            {"series": "line", "time": "when", "time_of": {"pre": 0}, "leave_out": "other"},
        ),
        (
            COUNTS.replace(",s", ",X1.s"),
            ",sample,series,time\n1,1-s3,wt,0\n2,1-s4,wt,30\n3,1-s1,ko,0\n4,1-s2,ko,30\n",
            {},
        ),
    ],
)
def test_designs_give_the_clean_result(text, sheet, options):
    assert_frame_equal(read(text, sheet, **options), TWO)


def test_a_file_for_each_series():
    files = [
        save("Time,B,a\n0min,6,3.5\n30min,5,4.5\n", "wt.csv"),
        save("gene,0h,0.5h\na,1.5,2.5\nB,8,7\n".replace("a,", "A,"), "ko.csv"),
    ]
    assert_frame_equal(read_expression(files[::-1]), TWO)
    with pytest.raises(FileFormatError, match="lacks most genes"):
        read_expression([*files, save("time,C\n0,1\n", "other.csv")])


def test_a_dataframe_follows_the_same_rules():
    assert_frame_equal(read_expression(TWO.reset_index().melt(["series", "time"])), TWO)
    assert_frame_equal(read_expression(TWO.rename_axis(["x", "time"]), series="x"), TWO)


def test_times_that_restart_are_series_in_files_and_tables():
    text = '"Time"\tA\tB\n\n0\t1.5\t8\n30\t2.5\t7\n\n0\t3.5\t6\n30\t4.5\t5\n'
    assert_frame_equal(read(text), TWO.rename({"ko": 1, "wt": 2}))
    found = ARDNetworkInferrer().check(pd.read_csv(StringIO(text), sep="\t"))
    assert found.samples.series.tolist() == [1, 1, 2, 2]


def test_a_numbered_condition_is_no_gene_in_files_and_tables():
    text = "experiment,time,A\n1,0,5.1\n1,4,6.2\n1,8,7\n2,0,1.3\n2,4,2.5\n2,8,3\n"
    with pytest.raises(FileFormatError, match="--series experiment"):
        read(text)
    with pytest.raises(ValueError, match="'experiment', which looks like no gene"):
        ARDNetworkInferrer().check(pd.read_csv(StringIO(text)))
    assert read(text, replicate="experiment").index.tolist()[:2] == [(1, 0), (1, 0)]
    assert list(read(text.replace("experiment", "rep"))) == ["A"]
    assert list(read("time,rep,A\n0,812,1\n4,990,2\n")) == ["rep", "A"]


def test_treated_samples_are_never_replicates_of_controls():
    sheet = (
        "sample,series,time,replicate,drug\ns1,wt,0,1,0\ns2,wt,9,2,0\ns3,wt,0,3,1\ns4,wt,9,4,1\n"
    )
    with pytest.raises(FileFormatError, match=r"column 'drug'.*--series series,drug"):
        read(COUNTS, sheet)
    assert list(read(COUNTS, sheet, series=["series", "drug"]).index.levels[0]) == [
        "wt, 0",
        "wt, 1",
    ]
    clones = "sample,time,replicate,clone\ns1,0,1,x\ns2,9,1,x\ns3,0,2,y\ns4,9,2,y\n"
    assert len(read(COUNTS, clones).index.unique()) == 2


def test_inputs_batches_and_mutants():
    sheet = (
        "id,series,time,lit,run\ns1,ko,0,TRUE,a\ns2,ko,30,FALSE,a\ns3,wt,0,TRUE,b\ns4,wt,,no,b\n"
    )
    table = read(
        COUNTS, sheet.replace("no", "FALSE"), inputs="lit", batch="run", perturbed={"KO": "A=0"}
    )
    assert table.lit.tolist() == [1, 0, 1, 0]
    assert table.batch.tolist() == ["a", "a", "b", "b"]
    assert table.perturbed.tolist() == ["A=0", "A=0", "", ""]
    assert np.isnan(table.index[-1][1])
    for options, message in [
        ({"inputs": "litt"}, "no column 'litt'.*Did you mean 'lit'"),
        ({"perturbed": {"mut": "A"}}, "no series is named 'mut'"),
        ({"leave_out": "c"}, "no sample has the label 'c'"),
    ]:
        with pytest.raises(FileFormatError, match=message):
            read(COUNTS, sheet, **options)


def test_a_table_of_mutants_needs_no_times():
    table = read("perturbed,A,B\n,1,2\nA,0,3\nB,2,0\n")
    assert table.perturbed.tolist() == ["", "A", "B"]
    assert table.index.get_level_values("time").isna().all()


def test_a_last_row_of_totals_is_no_series():
    long = TWO.reset_index().melt(["series", "time"]).to_csv(index=False)
    with pytest.warns(UserWarning, match="name no gene"):
        assert_frame_equal(read(long + "Total,120,,38\n"), TWO)
    with pytest.warns(UserWarning, match="'Total' is no sample"):
        assert_frame_equal(read(TWO.to_csv() + "Total,60,12,26\n"), TWO)


@pytest.mark.parametrize(
    ("cell", "how", "level"), [("3", "added up", 4), ("3.5", "averaged", 2.25)]
)
def test_repeated_probes_are_merged(cell, how, level):
    with pytest.warns(UserWarning, match=f"were {how}: A"):
        assert read(f"probe,0,5\nA,1,2\nB,1,1\nA,{cell},4\n").A.iloc[0] == level


def test_symbols_label_the_edges():
    clock = make_circadian_clock().expression.loc[1].drop(columns="light")
    matrix = clock.T.rename_axis("Symbol").reset_index().rename(index="AT{}".format)
    table = read(matrix.rename_axis("id").to_csv())
    edges = ARDNetworkInferrer(n_sweeps=4).fit(table).edges(regulator="AT0")
    assert set(edges.regulator_symbol) == {"LHY"}


def test_gct_describes_its_samples_above_the_genes():
    text = "#1.3\n2\t4\t1\t1\nid\tsymbol\ts1\ts2\ts3\ts4\ndose\tna\t0\t1\t2\t3\n"
    text += "A\tx\t1.5\t2.5\t3.5\t4.5\nB\ty\t8\t7\t6\t5\n"
    table = read(text, "sample,series,time\ns1,ko,0\ns2,ko,30\ns3,wt,0\ns4,wt,30\n")
    assert table.equals(TWO)
    assert table.attrs["symbols"] == {"A": "x", "B": "y"}


def test_a_pseudotime_for_each_branch():
    sheet = "PseudoTime1,PseudoTime2\ns1,0,0\ns2,0.5,NA\ns3,NA,0.25\ns4,NA,1\n"
    table = read(COUNTS, sheet)
    assert table.A["PseudoTime1"].tolist() == [1.5, 2.5]
    assert table.A["PseudoTime2"].tolist() == [1.5, 3.5, 4.5]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        list(map(book.create_sheet(name).append, rows))
    book.save("a.xlsx")
    return "a.xlsx"


def test_workbooks_keep_their_numbers_and_durations():
    path = workbook(a=[["time", "A"], [timedelta(0), 1.234], [timedelta(hours=36), "2,5"]])
    assert read_expression(path, decimal=",").A.to_dict() == {(1, 0): 1.234, (1, 36): 2.5}
    with pytest.raises(FileFormatError, match=r"formula =1\+2 in row 3, column 2 has no value"):
        read_expression(workbook(a=[["time", "A"], [0, 1], [4, "=1+2"]]))
    path = workbook(data=[["gene", 0, 4], ["A", 1, 2]], list=[["regulator"], ["B"]])
    assert read_regulators(path) == ["B"]


def test_index_levels_are_read_by_their_names():
    clock = make_circadian_clock().expression
    swapped = clock.swaplevel().rename_axis(["hour", "plant"])
    beside = clock.reset_index("time").rename_axis("condition")
    summaries = [ARDNetworkInferrer().check(x).summary for x in (clock, swapped, beside)]
    assert summaries[0] == summaries[1] == summaries[2]


@pytest.mark.parametrize(
    "estimator",
    [ARDNetworkInferrer(n_sweeps=4), GPStateSpaceModel(max_iter=2), ProbabilisticPCA(2)],
    ids=type,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_polars_frames_are_read_as_those_of_pandas(estimator):
    polars = pytest.importorskip("polars")
    table = make_circadian_clock().expression.loc[:2].iloc[:, :3].reset_index()
    frames = table, polars.DataFrame(table.to_dict("list"))
    scores = [estimator.set_params(random_state=0).fit(x).score(x) for x in frames]
    assert scores[0] == pytest.approx(scores[1])


CELLS = ["time", "series", "gene", "sample", "rep", "batch", "perturbed", "PseudoTime1", "X", "#"]
CELLS += [
    "",
    "",
    "NA",
    "A",
    "a",
    "B",
    "0",
    "1",
    "2",
    "4",
    "0.5",
    "1,5",
    "4h",
    "ZT4",
    "A_4h",
    "Total",
]
grids = st.integers(1, 5).flatmap(
    lambda n: st.lists(st.lists(st.sampled_from(CELLS), min_size=n, max_size=n), max_size=5)
)
OPTIONS = [
    {},
    {"series": "A"},
    {"time": "B"},
    {"inputs": "A"},
    {"gene_column": "A"},
    {"leave_out": "1"},
]


@settings(max_examples=300)
@given(grids, st.none() | grids, st.sampled_from(OPTIONS), st.integers(0, 3))
def test_any_grid_gives_a_table_or_a_clear_error(tmp_path_factory, grid, sheet, options, start):
    folder = tmp_path_factory.getbasetemp()
    header = [[], [["time", "series", "A", "B", "X"]], [["gene", "0", "4", "A", "B"]], []][start]
    for name, rows in [
        ("grid", [x[: len(grid[0]) if grid else 5] for x in header] + grid),
        ("sheet", sheet or []),
    ]:
        (folder / name).write_text("\n".join(map("\t".join, rows)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            outcome = read_expression(
                folder / "grid", (sheet and folder / "sheet") or None, **options
            ).index.names
        except FileFormatError as error:
            outcome = str(error)
    assert outcome == ["series", "time"] or outcome.startswith(str(folder))


THREE = "gene,A1,A2,A3\ng1,3,4,5\ng2,30,40,50\n"
TIMES = "sample,time\nA1,0\nA2,4\nA3,8\n"
ENTREZ = ",A1,A2,A3\n4609,3,4,5\n5978,30,40,50\n"


def with_column(text, *cells):
    return "".join(f"{line},{x}\n" for line, x in zip(text.splitlines(), cells, strict=True))


@pytest.mark.parametrize(
    ("text", "sheet"),
    [
        (with_column(ENTREZ, "A4", 7, 74), TIMES),
        (with_column(ENTREZ, "gene_length", 2379, 7333), TIMES),
        (with_column(ENTREZ, "Chr", "chr8", "chr4"), TIMES),
        ("time,gene_id,n\n0,4609,3\n0,5978,30\n4,4609,4\n4,5978,40\n8,4609,5\n8,5978,50\n", None),
        (ENTREZ.replace("A1,A2,A3", "a/A1.sorted.bam,A2/Aligned.out.bam,a.A3Aligned.bam"), TIMES),
        (ENTREZ, with_column(TIMES + "A1,0\n", "fastq_1", "a.fq", "b.fq", "c.fq", "a_L2.fq")),
    ],
)
@pytest.mark.filterwarnings("ignore:.*left out:skgenenet.exceptions.DataWarning")
def test_numbered_genes_and_pipelines_files(text, sheet):
    frames = [x and pd.read_csv(StringIO(x), index_col=0) for x in (text, sheet)]
    for table in read(text, sheet), read_expression(*frames):
        assert table.to_dict("list") == {"4609": [3, 4, 5], "5978": [30, 40, 50]}
        assert table.index.tolist() == [(1, 0), (1, 4), (1, 8)]


@pytest.mark.parametrize(
    ("text", "sheet", "message"),
    [
        (THREE, "sample,time\nA1,30d\nA2,3m\nA3,18m\n", "minutes or months"),
        (THREE, "sample,time\nA1,18:00\nA2,22:00\nA3,02:00\n", "--time-of 02:00=26h"),
        (THREE, "sample,time\nA1,ZT16\nA2,ZT20\nA3,ZT0\n", "--time-of ZT0=24h"),
        (THREE, "sample,series,day\nA1,a,0\nA2,a,1\nA3,a,2\n", "--time day"),
        (COUNTS, "id,time\ns1,0\ns2,4\ns3,0\ns4,4\n", "line 4.*start again.*--replicate id"),
        ("gene\t0h\t4h\nA\t2.834\t571\nB\t6\t1.200\n", None, "thousands mark"),
        ("time,gene,value\n0,lhy,1\n4,LHY,2\n0,GI,1\n4,GI,2\n", None, "one gene or two"),
        ("time,id,count\n0,4609,1\n4,4609,2\n", None, "--gene-column id"),
        ("#1.2\n5\t3\n" + THREE.replace(",", "\t"), TIMES, "states 5 rows"),
        (",A1,A2,A3,A4\n1,3,4,5,6\n2,30,40,50,60\n", TIMES, "may number rows or genes"),
    ],
)
def test_what_could_mean_two_things_is_asked_about(text, sheet, message):
    with pytest.raises(FileFormatError, match=message):
        read(text, sheet)


def test_what_only_looks_doubtful_is_read():
    assert read("time,A\n30m,1.234\n2h,2.345\n1d,3.456\n").A[1].to_dict() == {
        30: 1.234,
        120: 2.345,
        1440: 3.456,
    }
    assert list(read("time,gene,value\n0,dl,1\n0,Dl,2\n4,dl,1\n4,Dl,2\n")) == ["dl", "Dl"]


@pytest.mark.parametrize(("name", "symbols"), [("MYC", {"e1": "MYC"}), ("a proto oncogene", None)])
@pytest.mark.filterwarnings("ignore:.*left out:skgenenet.exceptions.DataWarning")
def test_a_gcts_descriptions_are_symbols(name, symbols):
    text = f"#1.2\n2\t3\nName\tDescription\tA1\tA2\tA3\ne1\t{name}\t3\t4\t5\ne2\tna\t1\t2\t3\n"
    assert read(text, TIMES).attrs.get("symbols") == symbols


@pytest.mark.parametrize("times", [None, ["time", "", "", ""]])
def test_groups_without_times_keep_their_labels(times):
    sheet = "sample,condition,donor,Cell Type\nA1,dex,1,T\nA2,ctl,1,T\nA3,dex,,B\n"
    table = read(
        THREE, with_column(sheet, *times) if times else sheet, series="condition", subject="donor"
    )
    assert table.index.get_level_values("series").tolist() == ["ctl", "dex", "dex"]
    assert table.index.get_level_values("time").isna().all()
    assert table.fillna("").to_numpy()[:, 1:].tolist() == [
        [40, "1", "T"],
        [30, "1", "T"],
        [50, "", "B"],
    ]


def test_slingshot_gives_a_series_for_each_lineage():
    table = read(THREE, ",Lineage1,Lineage2\nA1,0.1,0.1\nA2,2.5,NA\nA3,NA,3.1\n")
    assert table.g1.groupby("series").agg(list).to_dict() == {
        "Lineage1": [3, 4],
        "Lineage2": [3, 5],
    }


def test_published_studies_need_no_editing(data_dir):
    tcell = [data_dir / "studies" / "tcell" / x for x in ("counts.csv.gz", "metadata.csv")]
    with pytest.warns(UserWarning, match="'Initiation' has only the time 0"):
        table = read_expression(*tcell, series="Condition", subject="Replicates")
    assert table.subject.xs(0, level="time").groupby("series").nunique().to_dict() == {
        "act": 4,
        "ctr": 4,
    }
    liver = read_expression(data_dir / "studies" / "liver" / "counts.csv.gz")
    assert liver.index.value_counts().tolist() == [3] * 12

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skgenenet.io import export, to_networkx, to_scenic, write_gmt, write_graphml, write_table
from skgenenet.io.atomic import staged_folder
from skgenenet.knowledge.prior import as_prior
from skgenenet.study.names import GeneNames

NAMES = ["<b>x</b>", "$a$ & %s", 'say "NA"', "é\t007"]
EDGES = pd.DataFrame(
    {
        "regulator": pd.Categorical(NAMES),
        "target": NAMES[1:] + NAMES[:1],
        "probability": [1, 0.75, 0.123456, 1e-30],
        "sign": np.array([1, -1, 1, -1], dtype=np.int8),
        "slope": np.array([2.5, -1e9, 0.25, -3], dtype=np.float32),
    }
)


def test_pandas_reads_a_written_table(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_CELLS_AT_ONCE", 20)
    table = EDGES.assign(rate=[0.5, np.nan, -2, 3], time=1e6 + np.arange(4) / 4)
    write_table(table, tmp_path / "edges.tsv")
    read = pd.read_csv(tmp_path / "edges.tsv", sep="\t")
    assert_frame_equal(read.astype(table.dtypes), table, rtol=1e-9, atol=0)


def test_formulas_stay_text(tmp_path):
    table = pd.DataFrame({"=A1": ["=SUM(A1)", "+1", "-x", "@y", "a;=1"], "value": -1.5})
    write_table(table, tmp_path / "a.tsv")
    lines = (tmp_path / "a.tsv").read_text().splitlines()
    firsts = ["'=A1", "'=SUM(A1)", "'+1", "'-x", "'@y", '"a;=1"']
    assert [line.split("\t")[0] for line in lines] == firsts
    assert lines[1].endswith("\t-1.5")


def test_scenic_table():
    table = to_scenic(EDGES)
    assert table.columns.tolist() == ["TF", "target", "importance"]
    assert table.iloc[1].tolist() == [NAMES[1], NAMES[2], 0.75]


def test_networkx_graph():
    graph = to_networkx(EDGES, genes=["alone"])
    assert set(graph) == {"alone", *NAMES}
    assert graph.number_of_edges() == 4
    assert graph.edges[NAMES[1], NAMES[2]] == {"probability": 0.75, "sign": -1, "slope": -1e9}


def test_networkx_reads_the_graphml(tmp_path):
    write_graphml(EDGES, tmp_path / "a.graphml", genes=["alone", "bell\a"])
    graph = nx.read_graphml(tmp_path / "a.graphml")
    assert graph.is_directed()
    assert [name for _, name in graph.nodes(data="name")] == ["alone", "bell\ufffd", *NAMES]
    assert set(graph.edges) == set(zip(EDGES.regulator, EDGES.target, strict=True))
    expected = {"probability": 0.75, "sign": -1, "slope": -1e9, "interaction": "inhibits"}
    assert graph.edges[NAMES[1], NAMES[2]] == expected


def test_an_edge_without_a_sign_does_not_activate(tmp_path):
    write_graphml(EDGES.assign(sign=[1, -1, 0, None]), tmp_path / "a.graphml")
    graph = nx.read_graphml(tmp_path / "a.graphml")
    words = [
        graph.edges[ends]["interaction"] for ends in zip(EDGES.regulator, EDGES.target, strict=True)
    ]
    assert words == ["activates", "inhibits", "regulates", "regulates"]


def test_no_edges(tmp_path):
    write_table(EDGES.iloc[:0], tmp_path / "a.tsv")
    write_graphml(EDGES.iloc[:0], tmp_path / "a.graphml", genes=["A"])
    assert (tmp_path / "a.tsv").read_text() == "\t".join(EDGES.columns) + "\n"
    assert list(nx.read_graphml(tmp_path / "a.graphml")) == ["A"]


def test_an_interrupted_write_keeps_the_earlier_file(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "a.tsv").write_text("earlier")
    monkeypatch.setattr(export, "_lines", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_table(EDGES, tmp_path / "a.tsv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.tsv": "earlier"}


def test_a_blocked_name_stops_every_move(tmp_path):
    def write():
        with staged_folder(tmp_path) as stage:
            (stage / "a").touch()
            (stage / "b").touch()

    (tmp_path / "b").mkdir()
    with pytest.raises(FileExistsError):
        write()
    assert [path.name for path in tmp_path.iterdir()] == ["b"]


def test_regulons_are_gene_sets_whose_names_stay_text(tmp_path):
    edges = pd.DataFrame({"regulator": ["B", "=A", "B"], "target": ["x\ty", "z", "@w"]})
    write_gmt(edges, tmp_path / "regulons.gmt")
    assert (tmp_path / "regulons.gmt").read_text() == "B\tregulon\tx y\t'@w\n'=A\tregulon\tz\n"


NAMED = pd.DataFrame(
    {
        "regulator": ["g_1", "g_1", "g_2", "g_2"],
        "target": ["g_2", "g_3", "g_4", "g_5"],
        "probability": [1, 0.75, 0.5, 0],
        "sign": [1, -1, 1, 1],
        "slope": 1.0,
        "nonlinearity": 0.0,
        "prior": [True, False, False, False],
        "regulator_symbol": ["=Myc", "=Myc", "<Fos>", "<Fos>"],
        "target_symbol": ["<Fos>", None, "Twin", "Twin"],
    }
)


def test_people_see_symbols_where_they_tell_genes_apart(tmp_path):
    write_gmt(NAMED, tmp_path / "a.gmt")
    lines = (tmp_path / "a.gmt").read_text().splitlines()
    assert lines == ["'=Myc\tregulon\t<Fos>\tg_3", "<Fos>\tregulon\tg_4\tg_5"]
    write_graphml(NAMED, tmp_path / "a.graphml", ["g_6"], symbols=pd.Series({"g_6": "Alone"}))
    graph = nx.read_graphml(tmp_path / "a.graphml")
    assert [x for _, x in graph.nodes(data="name")] == [
        "Alone",
        "=Myc",
        "<Fos>",
        "g_3",
        "g_4",
        "g_5",
    ]
    assert graph.nodes["g_1"]["identifier"] == "g_1"


@pytest.mark.parametrize("name", ["edges.tsv", "scenic.tsv", "regulons.gmt", "network.graphml"])
@pytest.mark.filterwarnings("ignore:.*columns are ignored:skgenenet.exceptions.PriorWarning")
def test_exports_are_read_back_and_never_as_certain(tmp_path, name):
    write = {"gmt": write_gmt, "graphml": write_graphml, "tsv": write_table}[name.split(".")[1]]
    write(to_scenic(NAMED) if name == "scenic.tsv" else NAMED, tmp_path / name)
    names = GeneNames([f"g_{k}" for k in range(1, 6)], {"g_1": "=Myc", "g_2": "<Fos>"})
    prior = as_prior(tmp_path / name, names)
    assert prior.iloc[:, :2].to_numpy().tolist() == NAMED.iloc[:, :2].to_numpy().tolist()
    assert not prior["probability"].isin([0, 1]).any()
    if name != "regulons.gmt":
        assert prior["support"].tolist() == NAMED["probability"].tolist()
    if name in ("edges.tsv", "network.graphml"):
        assert prior["sign"].tolist() == NAMED["sign"].tolist()
        assert prior["probability"][1] == 0.75

"""Priors as databases and programs write them."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

from skgenenet.exceptions import FileFormatError, PriorWarning
from skgenenet.io import read_prior
from skgenenet.knowledge.prior import COLUMNS, as_prior, check_prior
from skgenenet.study.names import GeneNames

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*columns are ignored:skgenenet.exceptions.PriorWarning"
)
NONE = [np.nan, np.nan]


@pytest.fixture
def save(tmp_path):
    def save(text, name="prior.txt"):
        (tmp_path / name).write_text(text.replace("~", "\t"), encoding="utf-8")
        return tmp_path / name

    return save


# Each holds A -> C and B -> D, with these signs and this support.
KINDS = {
    "collectri": ("source,target,weight,PMID\nA,C,1,1000001;1000002\nB,D,-1,\n", [1, -1], [2, 0]),
    "dorothea": ("source,confidence,target,weight\nA,A,C,1.0\nB,C,D,0.33\n", [1, 1], [5, 3]),
    "trrust": (
        "A~C~Repression~1000001\nA~C~Unknown~1000001;1000002\nB~D~Unknown~1000003\n",
        [-1, 0],
        [2, 1],
    ),
    "regulondb": (
        "# Citation: X, Y, Z\n#~Person: Team\n#  (3) Effect (+ activator, - repressor)\n"
        "A~C~+~[GEA]~Weak~\nB~D~+-~[GEA, BPP]~Confirmed~\nB~D~?~[]~null~\n",
        [1, 0],
        [1, 3],
    ),
    "regulondb with identifiers": (
        "ECK1~A~ECK3~C~-~[]~Strong\nECK2~B~ECK4~D~+~[]~Weak\n",
        [-1, 1],
        [2, 1],
    ),
    "regulondb with a header": (
        "# Columns\n1)regulatorId~2)regulatorName~3)RegulatorGeneName~4)regulatedId~"
        "5)regulatedName~6)function~7)confidenceLevel\nR1~A~~R3~C~-+~C\nR2~B~b~R4~D~-~W\n",
        [0, -1],
        [3, 1],
    ),
    "omnipath": (
        "source~target~source_genesymbol~target_genesymbol~is_directed~is_stimulation~"
        "is_inhibition~consensus_direction~dorothea_level\n"
        "P1~P3~A~C~1~1~1~0~A;D\nP2~P4~B~D~1~0.0~1.0~1~B\n",
        [0, -1],
        [5, 4],
    ),
    "viper": ("regulator~target~mor~likelihood\nA~C~0.8~1\nB~D~-0.4~0.5\n", [1, -1], [1, 0.5]),
    "aracne": ("Regulator~Target~MI~pvalue\nA~C~0.3~1e-8\nB~D~0.2~1e-4\n", [0, 0], [0.3, 0.2]),
    "p-values": ("tf,target,p.adj\nA,C,1e-8\nB,D,0.01\n", [0, 0], [8, 2]),
    "drem": ("TF~Gene~Input\nA~C~1\nB~D~-1\n", [1, -1], NONE),
    "genie3": (
        '"","regulatoryGene","targetGene","weight"\n"1",A,C,0.5\n"2",B,D,0.1\n',
        [0, 0],
        [0.5, 0.1],
    ),
    "celloracle": (
        "peak_id,gene_short_name,A,B\np1,C,1.0,0.0\np2,C,1.0,0.0\np3,D,0.0,1.0\n",
        [0, 0],
        NONE,
    ),
    "tflink": (
        "UniprotID.TF,Name.TF,Name.Target,PubmedID\nP1,A,C,1000001\nP2,B,D,-\n",
        [0, 0],
        [1, 0],
    ),
    "sif": ("A~activates~C\nB~inhibits~D\n", [1, -1], NONE),
    "words": ("TF,Target,Mode of Regulation\nA,C,Stimulation\nB,D,Unknown\n", [1, 0], NONE),
    "another heading": ("TF,Target,What it does\nA,C,activates\nB,D,represses\n", [1, -1], NONE),
    "strands": ("TF,Target,strand,type\nA,C,+,1\nB,D,-,2\n", [0, 0], NONE),
    "minus sign": ("TF,Target,sign\nA,C,\N{MINUS SIGN}1\nB,D,\n", [-1, 0], NONE),
}


@pytest.mark.parametrize(("text", "sign", "support"), KINDS.values(), ids=KINDS)
def test_kinds_of_table(save, text, sign, support):
    prior = as_prior(path := save(text))
    expected = [["A", "B"], ["C", "D"], sign, NONE, np.array(support, float), str(path)]
    expected = pd.DataFrame(dict(zip(COLUMNS, expected, strict=True)))
    assert_frame_equal(prior, expected, check_dtype=False)
    assert_frame_equal(as_prior(read_prior(path)), prior)


@pytest.mark.parametrize("kind", ["collectri", "dorothea", "celloracle", "words"])
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_frame_is_read_as_its_file_is(save, kind, read):
    path = save(KINDS[kind][0])
    assert_frame_equal(
        as_prior(read(path)), as_prior(path).assign(source="prior"), check_dtype=False
    )


def edges(prior):
    return [f"{x.regulator}>{x.target}" for x in prior.itertuples()]


def test_numbered_genes_without_a_header_are_no_matrix(save):
    path = save("11~21\n12~22\n13~23\n")
    assert edges(read_prior(path)) == ["11>21", "12>22", "13>23"]
    assert read_prior(path, genes=[11, 22])["regulator"].tolist() == [11, "12", "13"]
    assert as_prior(pd.read_csv(path, sep="\t", header=None))["target"].tolist() == [21, 22, 23]


@pytest.mark.parametrize("targets", [["C", "D"], [7, 9]])
def test_a_frames_index(targets):
    expected = [f"A>{targets[0]}", f"B>{targets[1]}"]
    matrix = pd.DataFrame([[1, 0], [0, 1]], targets, ["A", "B"])
    assert edges(read_prior(matrix, regulators=["A", "B"])) == expected
    assert edges(read_prior(matrix.astype(bool).rename_axis("target"))) == expected
    table = pd.DataFrame({"regulator": ["A", "B"], "target": targets}, ["x", "y"])
    assert edges(as_prior(table)) == edges(as_prior(table.set_index("regulator"))) == expected


def test_symbols_beside_identifiers_without_a_header(save):
    assert edges(read_prior(save("A~11~C~13\nA~11~D~14\nB~12~D~14\n"))) == ["A>C", "A>D", "B>D"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A~na~C~D\nB~~D~\n", ["A>C", "A>D", "B>D"]),
        ("A~~C,1.0~PIP1,2\n", ["A>C", "A>PIP1,2"]),
        ("BSU_01~x~C\nBSU_02~x~D\n", ["BSU_01>C", "BSU_02>D"]),
    ],
)
def test_gene_sets(save, text, expected):
    assert edges(read_prior(save(text, "sets.gmt"))) == expected


def test_gene_sets_under_another_suffix(save):
    assert edges(read_prior(save("A~~C~D\nB~~D\n"))) == ["A>C", "A>D", "B>D"]


def test_gene_sets_of_experiments_without_descriptions(save):
    text = "A_1000001_HELA~C~D\nA_1000001_K562~D~C\nA_1000002_HELA~C\nB_1000003_HELA~D~C\n"
    with pytest.warns(PriorWarning, match="as A for A_1000001_HELA"):
        prior = read_prior(save(text, "chip.gmt"))
    assert edges(prior) == ["A>C", "A>D", "B>D", "B>C"]
    assert prior["support"].tolist() == [2, 1, 1, 1]


@pytest.mark.parametrize(
    ("text", "note", "expected"),
    [
        ("TF,target,effect\nA,C,activation\nB,D,binding\n", "no signs.*binding", ["A>C", "B>D"]),
        ("TF,target,tissue\nA,C,liver\n", "ignored: 'tissue'", ["A>C"]),
        ("TF,target,sign\nA,C,1\nB,D,0\n", "a sign of 0 is read as unknown", ["A>C", "B>D"]),
        ("TF,Gene,Input\nA,C,1\nB,D,0\n", "of 0 are no edges", ["A>C"]),
        ("TF,Gene,score\nA,C,1\nB,D,0\n", "of 0 are no edges", ["A>C"]),
        ("TF,target,pvalue\nA,C,0.01\nB,D,0.9\n", "the 1 with p above", ["A>C", "B>D"]),
        ("TF,target\nA,1-Mar\n", "into dates: 1-Mar", ["A>1-Mar"]),
    ],
)
def test_notes(save, text, note, expected):
    with pytest.warns(PriorWarning, match=note):
        prior = read_prior(save(text))
    assert edges(prior) == expected
    assert "probability" not in prior


def test_a_matrix_of_p_values_is_refused(save):
    with pytest.raises(FileFormatError, match="could be p-values"):
        read_prior(save("target,A,B\nC,0.001,0.93\nD,0.7,0\n"))


def test_an_empty_probability_is_unstated(save):
    prior = read_prior(save("regulator,target,probability\nA,C,\nB,D,1\n"))
    np.testing.assert_equal(prior["probability"].to_numpy(), [np.nan, 1])


def test_several_sources_stay_apart_until_the_network_needs_pairs(save):
    first, second = save(KINDS["collectri"][0], "a.csv"), save("TF,target,sign,prob\nA,C,-,0.9\n")
    prior = as_prior([first, second])
    assert prior["source"].tolist() == [str(first), str(first), str(second)]
    assert_frame_equal(as_prior(pd.concat([read_prior(first), read_prior(second)])), prior)
    assert check_prior(prior).fillna(-9).to_numpy().tolist() == [
        ["A", "C", 0.9, 0],
        ["B", "D", -9, -1],
    ]
    excluded = pd.DataFrame({"regulator": ["A"], "target": "C", "probability": 0})
    with pytest.raises(ValueError, match="A -> C is given two different probabilities"):
        check_prior([second, excluded])


def test_orthologues_merge():
    names = GeneNames(
        ["Trp53", "Mdm2"], annotation=pd.DataFrame({"mouse": ["Trp53"], "human": "TP53"})
    )
    table = pd.DataFrame({"tf": ["TP53", "Trp53", "AP1"], "target": "MDM2", "score": [1, 3, 2]})
    prior = read_prior(table, names)
    assert edges(prior) == ["Trp53>Mdm2", "AP1>Mdm2"]
    assert prior["support"].tolist() == [3, 2]


def test_what_is_no_prior():
    with pytest.raises(ValueError, match=r"prior must be.*got dict"):
        as_prior({"A": "B"})


@pytest.mark.parametrize(
    ("name", "n_edges", "signs", "best"),
    [
        ("collectri.csv", 43178, {-1, 1}, None),
        ("dorothea.csv", 32275, {-1, 1}, 5),
        ("trrust.tsv", 8427, {-1, 0, 1}, None),
    ],
)
def test_published_priors(data_dir, name, n_edges, signs, best):
    with warnings.catch_warnings(action="error"):
        prior = read_prior(data_dir / "priors" / name)
    assert (len(prior), set(prior["sign"])) == (n_edges, signs)
    assert "probability" not in prior
    assert prior["support"].max() == best if best else prior["support"].max() > 5

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skgenenet.exceptions import PriorWarning
from skgenenet.io import FileFormatError, read_prior, read_regulators, write_table

PRIOR = pd.DataFrame({"regulator": ["NA", "007"], "target": "GI", "probability": [1, 0.25]})


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "known.txt").write_bytes(text.encode())
        return tmp_path / "known.txt"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "LHY\nNA\n007\n",
        "\ufeffLHY \r\n\r\n# doubtful:\r\nNA\r\n007\r\nLHY",
        "lhy\nna\n007\n",
        "LHY, NA, 007\n",
        "TF\nLHY\nNA\n007\n",
        "Clock factors, from the review\nRegulators\nLHY\nNA\n007\n",
        '"","x"\n"1","LHY"\n"2","NA"\n"3","007"\n',
        '"TF"\n"1" "LHY"\n"2" "NA"\n"3" "007"\n',
        "regulator,note\nLHY,morning\nNA,\n007,\n",
        "gene,TF\nLHY,TRUE\nGI,FALSE\nNA,TRUE\n007,TRUE\n",
        "gene,is_tf\nLHY,True\nGI,False\nNA,True\n007,True\n",
        "Ensembl ID,HGNC symbol,Is TF?\nE1,LHY,Yes\nE2,GI,No\nE3,NA,Yes\nE4,007,Yes\n",
        '"","gene"\n"1","LHY"\n"2","NA"\n"3","007"\n',
        "Factors;\n;\nfamily;TF\nMYB;LHY\n;NA\nPRR;007\n",
    ],
)
def test_regulator_lists(save, text):
    assert read_regulators(save(text), genes=["NA", "LHY", "GI"]) == ["LHY", "NA", "007"]


def test_a_list_names_genes_by_identifier_or_symbol(save):
    table = pd.DataFrame(columns=["ENSG01.4", "ENSG02.11"])
    table.attrs["symbols"] = {"ENSG01.4": "MYC", "ENSG02.11": "REST"}
    assert read_regulators(save("ENSG02\nMyc\nENSG01\n"), table) == ["ENSG02.11", "ENSG01.4"]


def test_the_gene_tf_is_no_heading(save):
    assert read_regulators(save("MYC\nTF\nJUN\n")) == ["MYC", "TF", "JUN"]
    assert read_regulators(save("TF\nJUN\n"), genes=["TF"]) == ["TF", "JUN"]


def test_case_is_kept_where_it_tells_genes_apart(save):
    with pytest.warns(PriorWarning, match=r"several genes.*DL \(dl, Dl\)"):
        assert read_regulators(save("dl\nDL\n"), genes=["dl", "Dl"]) == ["dl", "DL"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("regulator\n", "lists no regulator"),
        ("gene,keep\nLHY,yes\nGI,no\n", "column 'keep': name this column 'is_tf'"),
        ("LHY\n4-Oct\n", "Excel turned a gene's name into the date"),
        ("LHY\tMYB\nGI\tnone\n", "line 1: there are several columns"),
        ("A\nB\tC\nD\nE\n", "line 2: this has several cells"),
    ],
)
def test_faults_in_a_regulator_list(save, text, message):
    with pytest.raises(FileFormatError, match=message):
        read_regulators(save(text))


@pytest.mark.parametrize(
    "text",
    [
        "regulator,target,probability\nNA,GI,1\n007,GI,0.25\n",
        "Known edges, 2024\n\nTarget;TF;Probability;Source\ngi;NA;1;ChIP\nGI;007;0,25;Y1H\n",
        "source\ttarget\tprior\nNA\tGI\t1\n007\tGI\t.25\nNA\tGI\t1.0\n",
    ],
)
@pytest.mark.filterwarnings("ignore:.*ignored. 'Source':skgenenet.exceptions.PriorWarning")
def test_prior_tables(save, text):
    path = save(text)
    assert_frame_equal(read_prior(path, genes=["GI"]), PRIOR.assign(source=str(path)))


def test_signs_are_read_and_no_probability_is_made_up(save):
    prior = read_prior(save("regulator,target,sign\nA,B,-1\nB,A,+\nA,C,Represses\nC,A,\n"))
    assert list(prior) == ["regulator", "target", "sign", "source"]
    assert prior["sign"].tolist() == [-1, 1, -1, 0]
    with pytest.raises(FileFormatError, match="line 2, column 'sign': 'maybe' is not a sign"):
        read_prior(save("regulator,target,sign\nA,B,maybe\n"))


@pytest.mark.parametrize(
    ("text", "regulators"),
    [
        ("Gene1,Gene2,Type\nA,C,+\nB,D,-\n", None),
        ("source,target,mor\nA,C,1\nB,D,-1\n", None),
        ("TF,C,D\nA,1,0\nB,0,-2\n", None),
        ("target,A,B\nC,1,0\nD,,-1\n", None),
        (",A,B\nC,1,0\nD,0,-1\n", ["a", "b"]),
    ],
)
def test_other_headings_and_matrices(save, text, regulators):
    prior = read_prior(save(text), regulators=regulators)
    assert prior.iloc[:, :3].to_numpy().tolist() == [["A", "C", 1], ["B", "D", -1]]


def test_a_written_table_is_read_back(tmp_path):
    prior = PRIOR.assign(target=["=SUM(A1)", "'+a\tb"], source=["one", "two"])
    write_table(prior, tmp_path / "edges.tsv")
    assert_frame_equal(read_prior(tmp_path / "edges.tsv"), prior)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,B,1\nB,A,0\n", "line 1, column 3: name this column 'probability'"),
        ("factor,target,score\nA,B,1\n", "line 1: .*needs a column named 'regulator'"),
        ("target,sign,score\nB,1,1\n", "line 1: .*needs a column named 'regulator'"),
        ("target,A,B\nC,1,0\nTotal,1,0\n", "line 3: this row is no gene's"),
        ("bound,by\nA,B\n", "line 1: .*needs a column named 'regulator'"),
        ("regulator,target,probability\nA,B,80\n", "line 2, column 'probability': '80' is not a"),
        ("regulator,target,probability\nA,B,1\nA,B,0\n", "line 3: the edge A -> B stands above"),
        ("regulator,target,probability\nA,,1\n", "line 2, column 'target': the target is missing"),
        ("regulator,target,edge\nA,B,1\nB,A,0\n", "column 'edge': name this column 'probability'"),
        ("regulator,target,seen\nA,B,TRUE\nB,A,FALSE\n", "column 'seen': name this column"),
        ("regulator,target,state\nA,B,known\nB,A,excluded\n", "column 'state': name this column"),
        (",A,B\nB,1,0\nC,0,-1\n", "regulators in rows or in columns"),
        ("regulator,TF,target\nA,B,C\n", "'regulator' and 'TF' mean the same"),
    ],
)
def test_faults_in_a_prior(save, text, message):
    with pytest.raises(FileFormatError, match=message):
        read_prior(save(text))

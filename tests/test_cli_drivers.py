"""`skgenenet drivers`, and gene names through every option, on a study as a lab would keep it."""

from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skgenenet import ARDNetworkInferrer, RegulatorActivity, load_network, read_expression
from skgenenet.cli import main
from skgenenet.datasets import make_response_study
from skgenenet.plotting import plot_network

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STUDY = make_response_study(600, n_regulators=20, n_drivers=3, times=[0, 2, 8], random_state=0)
GENES = STUDY.expression.columns.drop("subject")
FIRST = STUDY.drivers.regulator[0]
# The first driver is measured, as a mouse gene whose human name is no mere change of case.
ANNOTATION = pd.DataFrame(
    {
        "gene_id": [f"ENSMUSG{k:011}" for k in range(len(GENES))],
        "symbol": ["Trp53", *(f"Mm{k}" for k in range(1, len(GENES)))],
        "human_symbol": [FIRST, *GENES[1:]],
    }
)
P53 = "ENSMUSG00000000000.7"
FILES = ["counts.csv", "--samples", "design.csv", "--annotation", "genes.csv"]
DRIVERS = ["drivers", *FILES, "--prior", "prior.csv"]
INFER = ["infer", *DRIVERS[1:], "--sweeps", "4", "--jobs", "1", "--no-report"]


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    design = STUDY.expression[["subject"]].reset_index().rename(columns={"series": "condition"})
    design.index = pd.Index([f"S{k}" for k in design.index], name="sample")
    design.to_csv("design.csv")
    counts = STUDY.expression[GENES].set_axis(design.index).T
    counts.set_axis(ANNOTATION.gene_id + ".7").to_csv("counts.csv")
    ANNOTATION.to_csv("genes.csv", index=False)
    STUDY.prior.to_csv("prior.csv", index=False)


def table(name, folder="results"):
    return pd.read_csv(Path(folder, name), sep="\t")


def expression(**options):
    return read_expression("counts.csv", "design.csv", annotation="genes.csv", **options)


def test_the_command_finds_the_drivers_that_python_finds(capsys):
    assert main(DRIVERS) == 0
    written, printed = table("drivers.tsv"), capsys.readouterr().out
    expected = RegulatorActivity("prior.csv").fit(expression()).drivers()
    columns = ["regulator", "regulator_id", "effect", "fdr", "peak"]
    assert_frame_equal(written[columns], expected[columns], check_dtype=False, rtol=1e-4)
    true = STUDY.drivers.regulator.replace(FIRST, "Trp53")
    assert set(written.regulator[written.fdr < 0.05]) == set(true)
    assert written.regulator_id[written.regulator == "Trp53"].tolist() == [P53]
    assert "Trp53" in printed
    assert "ENSMUSG" not in printed
    assert len(table("activities.tsv")) == len(STUDY.expression)


def test_infer_with_a_prior_writes_the_same_tables_and_shows_symbols(capsys):
    assert main([*DRIVERS, "-o", "alone"]) == 0
    assert main([*INFER, "--knockout", FIRST.lower()]) == 0
    for path in Path("alone").glob("*.tsv"):
        assert path.read_bytes() == Path("results", path.name).read_bytes()
    assert "ENSMUSG" not in "".join(capsys.readouterr())
    assert "\nTrp53\t" in "\n" + Path("results/regulons.gmt").read_text()
    assert nx.read_graphml("results/network.graphml").nodes[P53]["name"] == "Trp53"
    net = load_network("results/model.npz")
    assert FIRST not in net.regulators_
    assert plot_network(net, around="TRP53").nodes[P53].get_text() == "Trp53"
    assert plot_network(net.edges(0.5), around="trp53").nodes[P53].get_text() == "Trp53"


@pytest.mark.parametrize("times", [["0", "2", "8"], ["", "", ""], None])
def test_a_column_named_condition_gives_the_series(times):
    design = pd.read_csv("design.csv").query("time == 8")
    if times is None:
        design = design.drop(columns="time")
    else:
        design["time"] = design.groupby("condition").cumcount().map(dict(enumerate(times)))
    design.to_csv("design.csv", index=False)
    assert expression().index.unique("series").tolist() == ["control", "treated"]


def test_a_condition_that_follows_the_time_splits_no_course():
    design = pd.read_csv("design.csv").query("condition == 'treated'")
    design["condition"] = design.time.map({0: "dark", 2: "light", 8: "dark"})
    design.to_csv("design.csv", index=False)
    assert len(expression().index.unique("series")) == 1


def test_groups_under_another_heading_are_asked_for(capsys):
    design = pd.read_csv("design.csv").query("time == 8").assign(time="")
    design.rename(columns={"condition": "diet"}).to_csv("design.csv", index=False)
    assert main(DRIVERS) == 1
    assert "--series" in capsys.readouterr().err
    assert not Path("results").exists()
    assert main([*DRIVERS, "--series", "diet"]) == 0


def test_a_users_file_among_the_results_is_kept(capsys):
    assert main(DRIVERS) == main(DRIVERS) == 0
    Path("results/drivers.tsv").write_text("my notes")
    assert main(DRIVERS) == 1
    assert "drivers.tsv" in capsys.readouterr().err
    assert Path("results/drivers.tsv").read_text() == "my notes"


@pytest.mark.parametrize("name", ["trp53", FIRST, P53[:-2]])
def test_a_perturbed_gene_goes_by_any_of_its_names(name):
    X = expression(perturbed={"treated": name})
    assert list(ARDNetworkInferrer(prior="prior.csv").check(X).perturbed) == [P53]


def test_priors_given_as_files_are_saved_with_the_network():
    net = ARDNetworkInferrer(prior=["prior.csv", STUDY.prior[:50]], n_sweeps=4, random_state=0)
    net.fit(expression()).save("model.npz")
    Path("prior.csv").unlink()
    assert_frame_equal(load_network("model.npz").edges(top=50), net.edges(top=50))


def test_a_name_that_is_no_gene_is_never_proposed_as_an_experiment():
    X = STUDY.expression.rename(columns={GENES[0]: FIRST})
    net = ARDNetworkInferrer(regulators=list(STUDY.activities), prior=STUDY.prior, n_sweeps=4)
    assert net.fit(X).suggest_experiments().iloc[:, 0].tolist() == [FIRST]


def test_an_annotation_adds_up_each_genes_transcripts():
    Path("tx2gene.csv").write_text("transcript_id,gene_id\nT1,A\nT2,A\nT3,B\n")
    for time in (0, 4):
        rows = "".join(f"T{k}\t900\t800\t1.5\t{10 * k + time}\n" for k in (1, 2, 3))
        Path(f"WT_{time}h.sf").write_text("Name\tLength\tEffectiveLength\tTPM\tNumReads\n" + rows)
    X = read_expression(["WT_0h.sf", "WT_4h.sf"], annotation="tx2gene.csv")
    assert X.to_dict("list") == {"A": [30, 38], "B": [30, 34]}

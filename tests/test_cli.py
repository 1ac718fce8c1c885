import os
import re
import signal
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from pandas.testing import assert_frame_equal

from skgenenet import ARDNetworkInferrer, load_network, read_expression
from skgenenet.cli import main, ownership, results
from skgenenet.cli.arguments import build_parser
from skgenenet.datasets import make_circadian_clock, make_gene_network, make_genome_study

CLOCK = make_circadian_clock()
QUICK = ["--sweeps", "10", "--jobs", "1", "--no-report"]


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CLOCK.expression.loc[[1, 4]].to_csv("clock.csv")


def infer(*arguments):
    return main(["infer", *QUICK, *arguments])


def table(name, folder="results"):
    return pd.read_csv(Path(folder, name), sep="\t", keep_default_na=False, na_values="")


def contents(folder="results"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def assert_close(written, expected):
    assert_frame_equal(written, expected, check_dtype=False, check_categorical=False, rtol=1e-4)


class Page(HTMLParser):
    """The report's fixed text. What its scripts draw is tested in a browser."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data * (self.lasttag != "script")


def test_the_built_in_clock_is_compared_with_its_truth(capsys):
    assert main(["infer", "-o", "out"]) == 0
    printed = capsys.readouterr()
    edges = table("edges.tsv", "out")
    found = edges[edges.probability >= 0.5].merge(CLOCK.edges)
    assert "simulated" in printed.out.splitlines()[0]
    assert f"of its 8 edges found, {len(found)} with the right sign" in printed.out
    assert len(found) >= 6
    assert edges.probability.is_monotonic_decreasing
    assert not printed.err

    assert "7 genes, 100 samples in 4 series" in Page("out/report.html").text


def test_the_command_gives_what_python_gives():
    Path("tfs.txt").write_text("lhy\nelf4\nprr9\ntoc1\n")
    Path("prior.csv").write_text("regulator,target,probability\nlhy,toc1,0\n")
    options = "--inputs LIGHT --regulators tfs.txt --prior prior.csv --seed 3 --max-fdr 0.2"
    options += " --forecast 2 --knockout lhy,GI --knockout TOC1 --level 0.1 --hold light=0.5"
    assert infer("clock.csv", *options.split()) == 0

    X, held = read_expression("clock.csv"), {"light": 0.5}
    net = ARDNetworkInferrer(
        regulators=["LHY", "ELF4", "PRR9", "TOC1"],
        inputs=["light"],
        prior=pd.DataFrame({"regulator": ["LHY"], "target": "TOC1", "probability": 0}),
        n_sweeps=10,
        random_state=3,
    ).fit(X)
    assert_close(table("edges.tsv"), net.edges())
    accepted = net.edges(max_fdr=0.2)
    graph = nx.read_graphml("results/network.graphml")
    assert set(graph.edges) == set(zip(accepted.regulator, accepted.target, strict=True))
    genes = table("genes.tsv").set_index("gene")
    assert genes.targets.to_dict() == {gene: graph.out_degree(gene) for gene in net.genes_}
    np.testing.assert_allclose(genes.decay_rate, net.decay_rates_, rtol=1e-4)
    scenic = table("scenic.tsv")
    assert scenic.columns.tolist() == ["TF", "target", "importance"]
    assert "light" not in set(scenic.TF)

    forecast = table("forecast.tsv").set_index(["series", "time", "gene"])
    expected = net.forecast(X, 2, inputs=held)
    assert len(forecast) == 2 * 2 * 7
    assert forecast.loc[(4, 52, "GI")].tolist() == pytest.approx(
        [expected.mean.loc[(4, 52), "GI"], expected.std.loc[(4, 52), "GI"]], rel=1e-4
    )
    knockouts = table("knockouts.tsv").set_index(["knockout", "gene"])
    with pytest.warns(UserWarning, match="No candidate regulator: GI"):
        expected = net.knockout(["LHY", "GI"], level=0.1, inputs=held)
    np.testing.assert_allclose(knockouts.change["LHY,GI"][net.genes_], expected.change, rtol=1e-4)
    assert knockouts["mean"]["TOC1", "TOC1"] == pytest.approx(0.1)


def test_the_models_notes_reach_the_terminal_and_the_report(capsys):
    CLOCK.expression.iloc[np.r_[:10, 12:20]].to_csv("uneven.csv")
    assert main(["infer", "uneven.csv", "--inputs", "light", "--method", "map"]) == 0
    with pytest.warns(UserWarning, match="steps"):
        notes = ARDNetworkInferrer("map", inputs="light").fit(read_expression("uneven.csv")).notes_
    printed, page = capsys.readouterr().err, Page("results/report.html").text
    assert any("time steps differ" in note for note in notes)
    assert all(note in printed and note in page for note in notes)


def write_a_damaged_study():
    """Counts with a silent gene and an empty library, and a sheet with a genotype and batches."""
    rng = np.random.default_rng(0)
    levels = make_gene_network(12, n_series=4, n_points=10, random_state=0).expression.iloc[:, :12]
    sheet = levels.index.to_frame(index=False).rename("S{}".format)
    sheet["genotype"] = np.where(sheet.series > 2, "mutant", "wt")
    sheet["Batch"] = np.where(sheet.series % 2, "May", "June")
    means = 2000 * levels.to_numpy() * rng.uniform(0.5, 1.5, (40, 1))
    means[:, -1] *= np.where(sheet.genotype == "wt", 1, 4)
    counts = pd.DataFrame(rng.poisson(means), sheet.index, levels.columns)
    counts["silent"], counts.loc["S14"] = rng.poisson(0.2, 40), 0
    counts.T.to_csv("counts.csv")
    sheet.to_csv("sheet.csv")
    Path("tfs.txt").write_text("G1\nG2\nG3\nabsent\n")
    return [
        "counts.csv",
        "--samples",
        "sheet.csv",
        "--inputs",
        "genotype",
        "--regulators",
        "tfs.txt",
    ]


def test_check_describes_the_data_and_infer_starts_with_the_same(capsys):
    arguments = write_a_damaged_study()
    assert main(["check", *arguments]) == 0
    checked = capsys.readouterr().out
    for fact in [
        "13 genes, 40 samples in 4 series; inputs: genotype; batches: May, June",
        "series 1, 2, 3, 4: 10 times (0, 1, 2, 3, 4, 5, 6, 7, 8, 9), 1 sample at each",
        "taken as counts, because",
        "Library sizes: 0 to ",
        "3 of 4 listed regulators",
        "No edges for silent",
        "series 2 at time 4 (row 14)",
    ]:
        assert fact in checked
    assert not Path("results").exists()

    questions = "--sweeps 20 --forecast 1 --knockout G1 --hold genotype=WT"
    assert main(["infer", *arguments, *questions.split()]) == 0
    assert capsys.readouterr().out.startswith(checked)
    assert table("samples.tsv").set_aside.dropna().to_dict() == {14: "no gene was detected"}
    effect = table("inputs.tsv").set_index(["input", "target"]).loc["genotype=wt", "G12"]
    assert effect.effect == pytest.approx(-2000, abs=2 * effect["std"])
    assert effect.effect < -effect["std"]
    page = Page("results/report.html")
    assert "3 of 4 listed regulators" in page.text
    assert "Quality checks set aside 1 sample and 1 gene" in page.text


def test_a_matrix_with_a_sample_sheet_gives_the_tidy_result():
    tidy = pd.read_csv("clock.csv").rename("S{}".format)
    tidy[["series", "time", "light"]].to_csv("design.csv")
    tidy.drop(columns=["series", "time", "light"]).T.to_csv("matrix.tsv.gz", sep="\t")
    assert infer("clock.csv", "--inputs", "light", "-o", "tidy") == 0
    assert infer("matrix.tsv.gz", "--samples", "design.csv", "--inputs", "light") == 0
    assert_close(table("edges.tsv"), table("edges.tsv", "tidy"))


def test_names_stay_text_everywhere_and_notes_come_once(capsys):
    names = ["=SUM(A1)", "<b>x</b>", "$a$", "NA", "007", "时钟", "\x1b[31m"]
    X = CLOCK.expression.drop(columns="light").set_axis(names, axis=1).assign(**{"<i>flat": 1.0})
    X.to_csv("<u>.csv" if os.name == "posix" else "u.csv")
    (file,) = Path().glob("*u*.csv")
    assert main(["infer", str(file), "--sweeps", "10", "--forecast", "1"]) == 0
    printed = capsys.readouterr()
    assert printed.err.count("<i>flat") == 1
    assert "\x1b" not in printed.out
    for name in ("edges.tsv", "genes.tsv", "scenic.tsv", "forecast.tsv"):
        text = Path("results", name).read_text(encoding="utf-8")
        assert text.count("=SUM") == text.count("'=SUM(A1)") > 0
    assert set(names[:-1]) <= set(nx.read_graphml("results/network.graphml"))
    page = Page("results/report.html")
    assert not page.tags & {"b", "i", "u"}
    assert "<i>flat" in page.text


def test_a_name_may_hold_a_comma_or_an_equals_sign():
    CLOCK.expression.rename(columns={"light": "light, on=1"}).to_csv("odd.csv")
    options = "--inputs", "light, on=1", "--forecast", "1", "--hold", "light, on=1=0"
    assert infer("odd.csv", *options) == 0
    assert set(table("inputs.tsv").input) == {"light, on=1"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "absent.csv: No such file"),
        ("bad.csv", "bad.csv, line 3, column 'A': 'x' is not a number"),
        ("short.csv", "At least 3 time points"),
        ("clock.csv --knockout TOC", "no gene named 'TOC'. Did you mean 'TOC1'"),
        ("clock.csv --inputs drug", "no column 'drug' for the inputs"),
        ("clock.csv --regulators short.csv", "short.csv, line 1"),
        ("clock.csv --series line", "no column 'line' for the series"),
        ("clock.csv --perturbed 1=LHY1", "not among the genes.*LHY"),
        ("clock.csv --level 1", "no effect without --knockout"),
        ("clock.csv -o bad.csv", "bad.csv is a file"),
        ("clock.csv --prior results/edges.tsv", "would replace results/edges.tsv"),
        ("--samples bad.csv", "none was given"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(capsys, arguments, message):
    Path("bad.csv").write_text("time,A\n0,1\n1,x\n")
    Path("short.csv").write_text("time,A,B\n0,1,2\n1,2,1\n")
    with ownership.staged_results(Path("results")) as folder:
        (folder / "edges.tsv").write_text("regulator\ttarget\nLHY\tGI\n")
    before = contents()
    assert infer(*arguments.replace("clock.csv", "clock.csv --inputs light", 1).split()) == 1
    assert re.fullmatch(f"skgenenet: error: .*{message}.*\n", capsys.readouterr().err)
    assert contents() == before


@pytest.mark.parametrize("arguments", ["--max-fdr 10", "--jobs 0", "--hold light", "--forecast x"])
def test_a_bad_option_is_one_line(capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        infer(*arguments.split())
    assert re.fullmatch(f"skgenenet: error: .*{arguments.split()[0]}.*\n", capsys.readouterr().err)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_the_earlier_results(monkeypatch, stop):
    assert infer("clock.csv") == 0
    before = contents()
    # By then, this run has written its edges.
    monkeypatch.setattr(results, "write_graphml", lambda *_, **__: signal.raise_signal(stop))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert infer("clock.csv", "--seed", "1") == 130
    finally:
        signal.signal(signal.SIGINT, previous)
    assert contents() == before


def test_results_of_an_earlier_run_are_kept_and_named(capsys):
    assert infer("clock.csv", "--quiet", "--forecast", "1") == 0
    earlier = contents()
    assert infer("clock.csv", "--quiet", "--seed", "1") == 0
    printed = capsys.readouterr()
    assert (printed.out, contents()["forecast.tsv"]) == ("", earlier["forecast.tsv"])
    assert contents()["edges.tsv"] != earlier["edges.tsv"]
    assert "earlier run, not this one: forecast.tsv" in printed.err
    assert "'light' is only ever 0 or 1" in printed.err


@pytest.mark.parametrize("name", ["samples.tsv", "genes.tsv", "scenic.tsv", "model.npz"])
@pytest.mark.parametrize("has_results", [False, True])
def test_a_users_file_in_the_results_folder_is_never_replaced(capsys, name, has_results):
    Path("results").mkdir()
    assert not has_results or infer("clock.csv") == 0
    Path("results", name).write_text("TF\ttarget\timportance\nLHY\tGI\t3\n")
    before = contents()
    assert infer("clock.csv", "--seed", "1") == 1
    assert f"{name}, which no earlier run wrote" in capsys.readouterr().err
    assert contents() == before


def test_a_file_that_appears_during_the_fit_is_not_replaced(monkeypatch):
    monkeypatch.setattr(
        results, "write_gmt", lambda *_: Path("results/genes.tsv").write_text("mine")
    )
    assert infer("clock.csv") == 1
    assert contents() == {"genes.tsv": b"mine"}


def test_results_without_a_record_are_reused_but_not_the_files_beside_them():
    options = ["infer", "clock.csv", "--inputs", "light", "--sweeps", "10", "--knockout", "LHY"]
    assert main(options) == 0
    Path("results", ownership.RECORD).unlink()
    Path("results/forecast.tsv").write_text("mine")
    assert main([*options, "--forecast", "1"]) == 1
    assert main(options) == 0
    assert contents()["forecast.tsv"] == b"mine"


def test_an_answer_replaces_neither_its_inputs_nor_a_users_file():
    assert infer("clock.csv") == 0
    CLOCK.edges.to_csv("gold.csv", index=False)
    Path("results/mine.tsv").write_text("mine")
    gold, before = Path("gold.csv").read_bytes(), contents()
    for output in ["gold.csv", "results/../gold.csv", "results/mine.tsv", "results/model.npz"]:
        assert main(["evaluate", "results", "gold.csv", "-o", output]) == 1
    assert (Path("gold.csv").read_bytes(), contents()) == (gold, before)


def test_it_runs_without_any_extra():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(sys.argv[1:]));"
        "from skgenenet.cli import main; sys.exit(main(['infer', '--sweeps', '10']))"
    )
    absent = ["matplotlib", "networkx", "plotly", "openpyxl", "dask", "distributed"]
    run = subprocess.run([sys.executable, "-c", script, *absent], capture_output=True, text=True)
    assert run.returncode == 0
    assert "pip install plotly" in run.stderr
    assert set(contents()) == {
        "edges.tsv",
        "genes.tsv",
        "samples.tsv",
        "inputs.tsv",
        "scenic.tsv",
        "network.graphml",
        "model.npz",
        "regulons.gmt",
        ownership.RECORD,
    }


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "skgenenet", "infer", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--knockout" in run.stdout
    assert not re.search(r"numpy|pandas|sklearn", run.stderr)


def test_the_manual_lists_every_option(capsys):
    for command in ("infer", "knockout"):
        with pytest.raises(SystemExit):
            build_parser().parse_args([command, "--help"])
    options = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - {"--help"}
    manual = (Path(__file__).parents[1] / "docs" / "command.md").read_text(encoding="utf-8")
    assert options == set(re.findall(r"--[a-z][a-z-]+", manual))


@pytest.mark.parametrize("n_workers", [1, 2])
def test_a_cluster_gives_the_same_network_and_notes(capsys, n_workers):
    wide = make_gene_network(210, n_regulators=5, n_series=2, n_points=6, random_state=0)
    wide.expression.drop(columns="treatment").to_csv("wide.csv")
    assert infer("wide.csv", "-o", "local") == 0
    notes = capsys.readouterr().err
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers, threads_per_worker=1, processes=False, **options) as cluster:
        address = cluster.scheduler_address
        n_tasks = [0]
        for arguments in [("wide.csv",), ("clock.csv", "-o", "small")]:
            assert infer(*arguments, "--scheduler", address) == 0
            n_tasks.append(sum(worker.state.executed_count for worker in cluster.workers.values()))
    assert (np.diff(n_tasks) > 0).all()
    assert capsys.readouterr().err.startswith(notes)
    assert contents()["edges.tsv"] == contents("local")["edges.tsv"]


def test_a_genome_with_steady_states_and_a_prior(capsys):
    study = make_genome_study(200, n_regulators=10, random_state=0)
    X = study.expression.drop(columns="G2").copy().reset_index()
    X.assign(time=X.time.where(X.series > 1)).to_csv("genome.csv", index=False)
    study.edges[study.edges.target.isin(X.columns[:120])].to_csv("chip.csv", index=False)
    Path("tfs.txt").write_text("\n".join(study.activities))
    Path("wanted.txt").write_text("\n".join(X.columns[60:]))
    options = (
        "--regulators tfs.txt --targets wanted.txt --prior chip.csv --knockout G2 --forecast 1"
    )
    assert main(["infer", "genome.csv", "--jobs", "1", *options.split()]) == 0
    assert "7 series and 10 steady states" in capsys.readouterr().out
    edges = table("edges.tsv")
    assert set(edges.target) == set(X.columns[60:])
    assert 0 < edges.prior[edges.probability > 0.5].mean() < 1
    assert table("knockouts.tsv").gene[0] in set(study.edges.query("regulator == 'G2'").target)
    assert "are new findings" in Page("results/report.html").text


def test_mutants_from_a_file_for_each_strain_or_from_steady_states_alone():
    genes = [f"G{k + 1}" for k in range(6)]
    options = {"n_series": 1, "design": "relaxation", "random_state": 0}
    study = make_gene_network(6, mutant_series=["G1"], steady_states=genes, **options).expression
    study.loc[1, genes].to_csv("wt.csv")
    study.loc[2, genes].to_csv("mutant.csv")
    study.loc[3].to_csv("steady.csv", index=False)
    assert infer("wt.csv", "mutant.csv", "--perturbed", "mutant=g1", "--knockout", "G1") == 0
    assert set(table("samples.tsv").series) == {"wt", "mutant"}
    assert table("knockouts.tsv").set_index("gene").log2_fold_change["G1"] < -5
    assert infer("steady.csv") == 0
    assert table("genes.tsv").decay_rate.isna().all()


def test_questions_to_a_saved_network_get_the_answers_of_python(capsys):
    assert infer("clock.csv", "--inputs", "light", "--no-report") == 0
    net = load_network("results/model.npz")

    def ask(command, *arguments):
        assert main([command, "results", *arguments, "-o", "results/answer.tsv"]) == 0
        return table("answer.tsv")

    assert len(ask("gene", "toc1")) == 12
    assert re.search(r"regulators of TOC1:\n.*\n +LHY .* inhibits", capsys.readouterr().out)
    change = ask("knockout", "lhy", "--hold", "LIGHT=1").set_index("gene").change[net.genes_]
    np.testing.assert_allclose(change, net.knockout("LHY", inputs={"light": 1}).change, rtol=1e-4)
    expected = net.forecast(read_expression("clock.csv"), 2).mean
    forecast = ask("forecast", "2")
    np.testing.assert_allclose(forecast["mean"], expected.to_numpy().ravel(), atol=0.02)
    assert set(forecast.time) == {50, 52}
    assert ask("screen", "LHY,GI").shape == (2, 8)
    assert list(ask("suggest", "--top", "3").gene) == list(net.suggest_experiments(3).gene)
    CLOCK.edges.to_csv("truth.csv", index=False)
    aupr = ask("evaluate", "truth.csv").set_index("measure").value["aupr"]
    assert aupr == pytest.approx(net.evaluate(CLOCK.edges).aupr, rel=1e-4)
    assert main(["gene", "results", "TOC"]) == 1
    assert "Did you mean 'TOC1'?" in capsys.readouterr().err
    assert main(["gene", "results", "GI", "-o", "results/model.npz"]) == 1


def test_hopeless_pairs_are_left_out_of_a_long_table(monkeypatch):
    monkeypatch.setattr(results, "MANY_PAIRS", 10)
    monkeypatch.setattr(results, "SCENIC_FLOOR", 0.2)
    options = "clock.csv", "--inputs", "light", "--no-report"
    assert infer(*options, "--all-edges") == 0
    every = table("edges.tsv")
    assert infer(*options) == 0
    assert len(table("edges.tsv")) < len(every) == 42
    assert_frame_equal(table("edges.tsv"), every.query("probability >= 0.2"))

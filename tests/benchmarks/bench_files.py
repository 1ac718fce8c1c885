"""Time reading, export, pictures and the command, against plain pandas where it does the job."""

import os
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import peak_bytes, peer, print_table, run, timed

from skgenenet import ARDNetworkInferrer, read_expression
from skgenenet.datasets import make_gene_network
from skgenenet.io import write_graphml, write_table

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def compared(ours, theirs):
    own, other = timed(ours)[0], timed(theirs)[0]
    return own, other, own / other, peak_bytes(ours) / 1e6


def counts_with_a_sheet(folder):
    """A genome's counts. This should take at most twice as long as pandas does."""
    rng, path, sheet = np.random.default_rng(0), folder / "counts.csv", folder / "sheet.csv"
    counts = rng.poisson(rng.lognormal(2, 3, (57_000, 1)), (57_000, 44))
    table = pd.DataFrame(counts).add_prefix("S").rename("ENSG{:011}".format)
    table.to_csv(path)
    pd.DataFrame({"sample": table.columns, "time": np.arange(44) // 4}).to_csv(sheet, index=False)
    return compared(lambda: read_expression(path, sheet), lambda: pd.read_csv(path, index_col=0))


def reading(folder):
    yield "counts of 44 samples, with a sheet", 57_000, *counts_with_a_sheet(folder)
    rng = np.random.default_rng(0)
    for n_genes in (2_000, 20_000):
        table = pd.DataFrame(rng.lognormal(3, 2, (100, n_genes)).round(3)).add_prefix("G")
        table = table.rename_axis("time")
        for layout, saved, style in [
            ("genes in columns", table, {}),
            ("genes in rows", table.T, {}),
            ("genes in rows, decimal commas", table.T, {"sep": ";", "decimal": ","}),
        ]:
            saved.to_csv(path := folder / "table.csv", **style)
            times = compared(
                lambda path=path: read_expression(path),
                lambda path=path, style=style: pd.read_csv(path, index_col=0, **style),
            )
            yield layout, n_genes, *times
    if peer("openpyxl"):
        table.T.head(1_000).to_excel(book := folder / "table.xlsx")
        times = compared(lambda: read_expression(book), lambda: pd.read_excel(book, index_col=0))
        yield "xlsx", 1_000, *times


def random_edges(n):
    rng = np.random.default_rng(0)
    genes = [f"G{k}" for k in range(20_000)]
    return pd.DataFrame(
        {
            "regulator": pd.Categorical.from_codes(rng.integers(1_500, size=n), genes),
            "target": pd.Categorical.from_codes(rng.integers(20_000, size=n), genes),
            "probability": rng.random(n),
            "sign": rng.choice([-1, 1], n),
            "slope": rng.normal(size=n),
            "nonlinearity": rng.random(n),
        }
    )


def export(folder):
    path, networkx = folder / "edges", peer("networkx")
    for edges in map(random_edges, (50_000, 500_000)):
        times = compared(
            lambda edges=edges: write_table(edges, path),
            lambda edges=edges: edges.to_csv(path, sep="\t", index=False, float_format="%.6g"),
        )
        yield "TSV (pandas)", len(edges), *times
    for edges in map(random_edges, (2_000, 20_000) if networkx else ()):

        def with_networkx(edges=edges):
            graph = networkx.from_pandas_edgelist(
                edges, "regulator", "target", edge_attr=True, create_using=networkx.DiGraph
            )
            networkx.write_graphml(graph, path)

        times = compared(lambda edges=edges: write_graphml(edges, path), with_networkx)
        yield "GraphML (networkx)", len(edges), *times


def pictures():
    from matplotlib import pyplot

    from skgenenet import plotting

    pyplot.switch_backend("agg")

    def draw(plot, *arguments, **options):
        plot(*arguments, **options)
        pyplot.savefig(BytesIO(), format="png")
        pyplot.close()

    for n_genes in (10, 100, 1_000):
        X, _, inputs = make_gene_network(n_genes, n_regulators=min(n_genes, 30), random_state=0)
        net = ARDNetworkInferrer(inputs=inputs, progress=False, random_state=0).fit(X)
        plots = [
            lambda net=net: draw(plotting.plot_network, net),
            lambda net=net: draw(plotting.plot_probabilities, net),
            lambda net=net, X=X: draw(plotting.plot_profiles, net, X, ["G1", "G2"], n_steps=10),
            lambda net=net: draw(plotting.plot_dependency, net, "G3", ["G1", "G2"]),
        ]
        yield n_genes, *(timed(plot)[0] for plot in plots)


def commands(folder, data):
    infer = ["-m", "skgenenet", "infer", "-o", str(folder)]
    runs = {
        "`import skgenenet`": ["-c", "import skgenenet"],
        "import of `ARDNetworkInferrer`": ["-c", "from skgenenet import ARDNetworkInferrer"],
        "import of pandas and scikit-learn alone": ["-c", "import pandas, sklearn.base"],
        "`skgenenet infer --help`": [*infer, "--help"],
        "`skgenenet infer`, with the report": infer,
    }
    if data is not None:
        real = [*infer, str(data / "networks" / "arabidopsis_ll" / "expression.tsv")]
        runs |= {
            "Arabidopsis, with the report": real,
            "Arabidopsis, without": [*real, "--no-report"],
        }
    options = {"check": True, "capture_output": True, "env": os.environ | ONE_THREAD}
    for name, arguments in runs.items():
        command = [sys.executable, *arguments]
        yield name, timed(lambda command=command: subprocess.run(command, **options), budget=8)[0]


def main(data: Path | None):
    """Time reading, export, pictures and the command."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        header = ["File of 100 samples", "Genes", "Seconds", "pandas", "Ratio", "Peak MB"]
        print_table("Reading", header, reading(folder))
        header = ["Format (peer)", "Edges", "Seconds", "Peer", "Ratio", "Peak MB"]
        print_table("Export", header, export(folder))
        if peer("matplotlib"):
            header = ["Genes", "Network", "Heat map", "Two profiles", "Surface"]
            print_table("Pictures (seconds, saved as PNG)", header, pictures())
        print_table("A new process", ["Command", "Seconds"], commands(folder, data))


if __name__ == "__main__":
    run(main)

"""Accuracy on single cells, beside correlation; and the time and memory of many sparse cells."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from bench_network import each
from bench_network_speed import watched
from harness import peer, print_table, run
from scipy import sparse
from sklearn.metrics import average_precision_score

from skgenenet import ARDNetworkInferrer, read_expression


def infer(table, **options):
    warnings.simplefilter("ignore", UserWarning)
    return ARDNetworkInferrer(progress=False, random_state=0, **options).fit(table)


def measure(folder):
    table, gold = (pd.read_csv(folder / f"{x}.tsv", sep="\t") for x in ("expression", "gold"))
    genes, rng = table.columns[2:], np.random.default_rng(0)
    true = pd.crosstab(gold.regulator, gold.target).reindex(genes).reindex(columns=genes) > 0
    counted = ~np.eye(len(genes), dtype=bool)
    if not folder.name.startswith(("beeline", "harissa")):
        counted &= genes.isin(gold.regulator)[:, None] & genes.isin(gold.target)
    shuffled = table.assign(time=table.groupby("series").time.transform(rng.permutation))
    ours, mixed = (infer(x, single_cell=True).probabilities_ for x in (table, shuffled))
    truth = true.to_numpy()[counted]
    scores = ours, table[genes].corr().abs()
    auprs = [float(average_precision_score(truth, x.to_numpy()[counted])) for x in scores]
    likely = truth[ours.to_numpy()[counted] > 0.5]
    others = [int((x.to_numpy() > 0.5).sum()) for x in (mixed, infer(table).probabilities_)]
    return folder.name, *auprs, float(truth.mean()), f"{likely.sum()} of {len(likely)}", *others


def many_cells(anndata, psutil, n_cells=100_000, n_genes=20_000, per_cell=1_200):
    """Random counts, at the density of a droplet experiment."""
    rng, width = np.random.default_rng(0), n_genes // per_cell
    genes = width * np.arange(per_cell, dtype=np.int32) + rng.integers(
        width, size=(n_cells, per_cell), dtype=np.int32
    )
    reads = rng.geometric(0.5, genes.size).astype(np.float32)
    matrix = sparse.csr_matrix(
        (reads, genes.ravel(), per_cell * np.arange(n_cells + 1)), (n_cells, n_genes)
    )
    obs = pd.DataFrame({"pseudotime": rng.random(n_cells)}).rename(index=str)
    net = ARDNetworkInferrer(
        regulators=[str(k) for k in range(1_500)], single_cell=True, progress=False
    )
    with TemporaryDirectory() as folder:
        anndata.AnnData(matrix, obs).write_h5ad(path := Path(folder) / "cells.h5ad")
        del matrix, reads, genes
        for name, work in [("Read and pool", net.check), ("Read and fit", net.fit)]:
            yield name, *watched(lambda work=work: work(read_expression(path)), psutil)[:2]


def main(data):
    """Measure single_cell=True."""
    warnings.simplefilter("ignore", UserWarning)
    if data:
        header = "Set|AUPR|Correlation|Chance|True above 0.5|Above 0.5, shuffled|Without the option"
        print_table(
            "Single cells", header.split("|"), each(measure, sorted((data / "cells").iterdir()))
        )
    if (anndata := peer("anndata")) and (psutil := peer("psutil")):
        print_table(
            "100,000 cells of 20,000 genes",
            ["Step", "Seconds", "Peak GB"],
            many_cells(anndata, psutil),
        )


if __name__ == "__main__":
    run(main)

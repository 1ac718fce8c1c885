"""What further series, replicates, mutants and a prior each buy."""

import warnings

import numpy as np
import pandas as pd
from harness import print_table, run
from network_sets import names

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_gene_network

N_GENES, SEEDS = 30, range(100, 110)
# Each but the first has twice the samples of the first.
DESIGNS = {
    "3 series of 8 times": {},
    "A second replicate of each sample": {"n_replicates": 2},
    "Series twice as long": {"n_points": 16},
    "3 more series": {"n_series": 6},
    "3 series of mutants": {"mutant_series": names(3)},
    "24 knockouts at steady state": {"steady_states": names(24)},
}


def simulate(seed, n_replicates=1, **design):
    """Replicates share their culture, and differ by the error of measuring."""
    design = {"n_series": 3, "n_points": 8} | design
    study = make_gene_network(N_GENES, measurement_noise=0, random_state=seed, **design)
    table, rng = pd.concat([study.expression] * n_replicates), np.random.default_rng(seed)
    levels = table[names(N_GENES)] * rng.lognormal(0, 0.08, (len(table), N_GENES))
    table[names(N_GENES)] = np.abs(rng.normal(levels, 0.01))
    return study._replace(expression=table)


def accuracy(seed, **design):
    """Return the AUPR over all pairs, and the share of the true edges above 0.5."""
    study = simulate(seed, **design)
    net = ARDNetworkInferrer(inputs=study.inputs, random_state=0).fit(study.expression)
    edges, ends = net.edges(), ["regulator", "target"]
    is_true = edges.set_index(ends).index.isin(study.edges.set_index(ends).index)
    precision = is_true.cumsum() / np.arange(1, len(edges) + 1)
    return precision[is_true].mean(), (edges["probability"][is_true] > 0.5).mean()


def simulated_rows():
    for label, design in DESIGNS.items():
        cells = []
        for kind in ("treatment", "relaxation"):
            aupr, found = np.mean([accuracy(seed, design=kind, **design) for seed in SEEDS], axis=0)
            cells += [f"{aupr:.2f}", f"{found:.0%}"]
        yield label, *cells


def real_rows(folder):
    """Random shares of the series and of the known targets; the other targets are scored."""
    expression = pd.read_csv(folder / "expression.tsv", sep="\t")
    gold, known = (pd.read_csv(folder / f"{name}.tsv", sep="\t") for name in ("gold", "known"))
    regulators = (folder / "regulators.txt").read_text().split()
    held_out = gold[~gold["target"].isin(known["target"])]

    def share_of(table, column, share, seed):
        kept = table[column].drop_duplicates().sample(frac=share, random_state=seed)
        return table[table[column].isin(kept)]

    def aupr(series_share, prior_share, seed):
        prior = share_of(known, "target", prior_share, seed) if prior_share else None
        net = ARDNetworkInferrer(regulators=regulators, prior=prior, random_state=0)
        return net.fit(share_of(expression, "series", series_share, seed)).evaluate(held_out).aupr

    for share in (0.25, 0.5, 1):
        seeds = range(2)
        yield share, *(np.mean([aupr(share, x, seed) for seed in seeds]) for x in (0, 0.2, 1))


def main(data):
    """Compare ways to spend the same number of further samples."""
    warnings.simplefilter("ignore", UserWarning)
    header = ["Design", "Treated: AUPR", "True edges found", "Relaxing: AUPR", "True edges found"]
    print_table("30 simulated genes", header, simulated_rows())
    if data is not None:
        header = ["Share of the series", "No prior", "A tenth of the targets known", "Half"]
        print_table("B. subtilis", header, real_rows(data / "networks" / "bsubtilis"))


if __name__ == "__main__":
    run(main)

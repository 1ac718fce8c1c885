"""Data sets with a known network: the published ones, and simulators of unlike kinds."""

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from skgenenet.datasets import Simulation, make_circadian_clock, make_gene_network
from skgenenet.datasets.simulation import label_simulation


def published(data, name):
    folder = data / "networks" / name
    expression = pd.read_csv(folder / "expression.tsv", sep="\t", index_col=["series", "time"])
    gold = pd.read_csv(folder / "gold.tsv", sep="\t")
    gold["sign"] = gold["sign"].map({"+": 1, "-": -1}).fillna(0).astype(int)
    return Simulation(expression, gold, list(expression.filter(["treatment"])))


def untold(run):
    """The same measurements without their inputs."""
    return Simulation(run.expression.drop(columns=run.inputs), run.edges, [])


def sparse_effects(n_genes, rng, low, high):
    effects = (rng.random((n_genes, n_genes)) < 1.7 / n_genes) & ~np.eye(n_genes, dtype=bool)
    return effects * rng.choice([-1, 1], effects.shape) * rng.uniform(low, high, effects.shape)


def names(n_genes):
    return [f"G{k + 1}" for k in range(n_genes)]


def autoregression(seed, n_genes=30, n_series=3, n_points=25, strength=1.0):
    """A linear map in discrete time, with measurement noise."""
    rng = np.random.default_rng(seed)
    effects = strength * sparse_effects(n_genes, rng, 0.25, 0.7)
    step = effects + np.diag(rng.uniform(0.2, 0.8, n_genes))
    step *= min(1, 0.95 / np.abs(np.linalg.eigvals(step)).max())
    levels = rng.normal(size=(n_series, n_points + 10, n_genes))
    for k in range(1, n_points + 10):
        levels[:, k] += levels[:, k - 1] @ step
    levels = levels[:, 10:] + rng.normal(0, 0.4, (n_series, n_points, n_genes))
    return label_simulation(levels, np.arange(float(n_points)), names(n_genes), effects)


def recurrent(seed, n_genes=25, n_series=8):
    """Log ratios from a sigmoid network in continuous time, sampled unevenly, with gaps."""
    rng = np.random.default_rng(seed)
    effects, decay = sparse_effects(n_genes, rng, 0.8, 2), rng.uniform(0.2, 0.8, n_genes)
    bias, x = rng.normal(0, 0.4, n_genes), rng.normal(size=(n_series, n_genes))
    times, path = np.array([0, 0.5, 1, 2, 3, 4, 6, 8, 11, 14]), []
    for _ in range(281):
        path.append(x)
        x = (
            x
            + 0.05 * decay * (1.5 * np.tanh(x @ effects + bias) - x)
            + rng.normal(0, 0.04, x.shape)
        )
    levels = np.array(path)[(times * 20).astype(int)].transpose(1, 0, 2)
    levels += rng.normal(0, 0.15, levels.shape)
    levels[rng.random(levels.shape) < 0.05] = np.nan
    return label_simulation(levels, times, names(n_genes), effects)


def sequenced(seed):
    """Overdispersed counts of a kinetic network, at depths that vary threefold."""
    rng = np.random.default_rng(seed)
    run = make_gene_network(40, n_series=10, n_points=12, measurement_noise=0, random_state=seed)
    mean = run.expression[names(40)] * rng.lognormal(5.5, 1.2, 40)
    mean = mean.mul(rng.uniform(0.5, 1.5, len(mean)), axis=0)
    run.expression[names(40)] = rng.poisson(mean * rng.gamma(100, 0.01, mean.shape))
    return run


def logged(seed):
    """The log2 of a kinetic network, as microarrays are reported, in a few short series."""
    run = make_gene_network(20, n_series=5, n_points=10, protein_lag=0.4, random_state=seed)
    run.expression[names(20)] = 12 + np.log2(run.expression[names(20)] + 0.02)
    return run


def products(seed, n_genes=12):
    """G1 follows G3 x G4, and G2 follows G5 with a sign that an input sets. Nothing acts alone."""
    rng = np.random.default_rng(seed)
    x, drug = rng.normal(size=(4, 20, n_genes)), rng.integers(2, size=(4, 20)).astype(float)
    x[:, :, :2] *= 0.4
    for k in range(1, 20):
        x[:, k, 2:] += 0.5 * x[:, k - 1, 2:]
        x[:, k, 0] += x[:, k - 1, 2] * x[:, k - 1, 3]
        x[:, k, 1] += x[:, k - 1, 4] * (2 * drug[:, k - 1] - 1)
    effects = np.zeros((n_genes, n_genes))
    effects[[2, 3, 4], [0, 0, 1]] = 1
    return label_simulation(x, np.arange(20.0), names(n_genes), effects, drug=drug)


def with_mutants(data, name, *kinds):
    """A DREAM4 set with its steady states: "knockouts", "knockdowns" or both."""
    run = published(data, name)
    parts = [run.expression.copy().reset_index()]
    for kind in kinds:
        table = pd.read_csv(data / "networks" / name / f"{kind}.tsv", sep="\t").copy()
        parts.append(table.rename(columns={table.columns[0]: "perturbed"}).assign(treatment=0))
    return run._replace(expression=pd.concat(parts, ignore_index=True))


SIMULATORS = {
    "kinetic, treated": lambda seed: make_gene_network(30, random_state=seed),
    "kinetic, treatment untold": lambda seed: untold(make_gene_network(30, random_state=seed)),
    "kinetic, relaxing, no lag": lambda seed: make_gene_network(
        30, n_points=10, design="relaxation", protein_lag=0, random_state=seed
    ),
    "kinetic, slow proteins": lambda seed: make_gene_network(
        15, n_series=4, n_points=25, protein_lag=2.5, intrinsic_noise=0.1, random_state=seed
    ),
    "log scale, short": logged,
    "counts": sequenced,
    "sigmoid, uneven, gaps": recurrent,
    "linear map": autoregression,
    "clock": make_circadian_clock,
}


def shuffled(run, seed):
    """Give each gene its series in an order of its own, so that no gene explains another."""
    rng = np.random.default_rng(seed)
    table = run.expression.copy()
    n_series = table.index.levshape[0]
    for gene in table.columns.difference(run.inputs):
        table[gene] = rng.permutation(table[gene].to_numpy().reshape(n_series, -1)).ravel()
    return Simulation(table, run.edges[:0], run.inputs)


def judged(edges, gold):
    """Add to each edge whether it is true, and its true sign (0 if unknown)."""
    truth = gold.rename(columns={"sign": "true_sign"})
    table = edges.astype({"regulator": str, "target": str}).merge(truth, how="left")
    return table.assign(true=table["true_sign"].notna())


def aupr(table):
    return float(average_precision_score(table["true"], table["probability"]))

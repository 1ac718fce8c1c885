"""What happens to measurements in a lab, each beside the same table once it is undone by hand."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from network_sets import autoregression, recurrent

from skgenenet.datasets import make_gene_network


def as_amounts(run, spread):
    return run._replace(expression=2 ** (spread * run.expression))


# All give amounts of about 1.
BASES = {
    "relaxing": lambda seed: make_gene_network(30, design="relaxation", random_state=seed),
    "treated": lambda seed: make_gene_network(30, random_state=seed),
    "sigmoid": lambda seed: as_amounts(recurrent(seed), 0.8),
    "linear map": lambda seed: as_amounts(autoregression(seed, n_series=4), 0.4),
}


class Damage(NamedTuple):
    damaged: Any
    undone: pd.DataFrame
    scale: str = "auto"


def genes_of(table):
    return [name for name in table if name.startswith("G")]


def changed(table, change):
    table = table.copy()
    table[genes_of(table)] = change(table[genes_of(table)].to_numpy())
    return table


def to_logs(table):
    return changed(table, lambda x: 8 + np.log2(x + 0.02))


def to_counts(table, rng, depth=None):
    depth = rng.uniform(0.5, 1.5, len(table)) if depth is None else depth

    def draw(x):
        mean = np.nan_to_num(x) * rng.lognormal(6.5, 1, x.shape[1]) * depth[:, None]
        return np.where(np.isnan(x), np.nan, rng.poisson(mean))

    return changed(table, draw)


def with_silent_genes(table, rng):
    counts = rng.poisson(0.05, (len(table), 150))
    return table.join(pd.DataFrame(counts, table.index).add_prefix("silent"))


def without(table, mask):
    return changed(table, lambda x: np.where(mask, np.nan, x))


def one_row(table, rng):
    return (np.arange(len(table)) == rng.integers(len(table)))[:, None]


def some_values(table, rng, share=0.01):
    return rng.random((len(table), len(genes_of(table)))) < share


def batch_factors(table, rng):
    batch = table.index.get_level_values("series").to_numpy() % 2
    return batch, rng.lognormal(0, 0.5, len(genes_of(table))) ** batch[:, None]


def silent_genes(table, rng):
    counts = to_counts(table, rng)
    return Damage(with_silent_genes(counts, rng), counts)


def silent_logs(table, rng):
    counts = to_counts(table, rng, np.ones(len(table)))
    logs = with_silent_genes(counts, rng)
    logs[logs.columns.drop("treatment", errors="ignore")] = np.log2(
        1 + logs.filter(regex="G|silent")
    )
    return Damage(logs, logs[counts.columns])


def log_offsets(table, rng):
    logs = to_logs(table)
    return Damage(changed(logs, lambda x: x + rng.normal(0, 0.3, (len(x), 1))), logs)


def sample_factors(table, rng):
    return Damage(changed(table, lambda x: x * rng.lognormal(0, 0.2, (len(x), 1))), table)


def zero_sample(table, rng):
    row = one_row(table, rng)
    return Damage(changed(table, lambda x: x * ~row), without(table, row))


def shallow_library(table, rng):
    row = one_row(table, rng)
    counts = to_counts(table, rng, np.where(row[:, 0], 0.002, rng.uniform(0.5, 1.5, len(table))))
    return Damage(counts, without(counts, row))


def degraded_samples(table, rng):
    rows, logs = one_row(table, rng) | one_row(table, rng), to_logs(table)
    return Damage(
        changed(logs, lambda x: x + rows * rng.normal(0, 2, x.shape)), without(logs, rows)
    )


def failed_wells(table, rng):
    cycles, failed = changed(to_logs(table), lambda x: 34 - x), some_values(table, rng)
    return Damage(changed(cycles, lambda x: np.where(failed, 40, x)), without(cycles, failed), "ct")


def wild_values(table, rng):
    wild = some_values(table, rng)
    return Damage(changed(table, lambda x: x * np.where(wild, 6, 1)), without(table, wild))


def named_batch(table, rng):
    batch, factors = batch_factors(table, rng)
    return Damage(changed(table, lambda x: x * factors).assign(batch=batch), table)


def unnamed_batch(table, rng):
    return Damage(named_batch(table, rng).damaged.drop(columns="batch"), table)


def recoded_input(table, rng):
    if "treatment" not in table:
        return None
    return Damage(table.assign(treatment=28 - 6 * table["treatment"]), table)


def no_times(table, rng):
    scaled = (table - table.mean()) / table.std()
    even = table.groupby("series").cumcount().rename("time")
    undone = scaled.set_index([table.index.get_level_values("series"), even])
    return Damage(scaled.reset_index(drop=True), undone)


def everything(table, rng):
    shallow, empty, wild = one_row(table, rng), one_row(table, rng), some_values(table, rng, 0.005)
    counts = to_counts(
        table, rng, np.where(shallow[:, 0], 0.002, rng.uniform(0.5, 1.5, len(table)))
    )
    batch, factors = batch_factors(table, rng)
    damaged = changed(counts, lambda x: np.rint(x * factors * np.where(wild, 8, 1) * ~empty))
    damaged = with_silent_genes(damaged, rng).assign(batch=batch)
    if "treatment" in table:
        damaged["treatment"] = 22 + 6 * table["treatment"]
    return Damage(damaged, without(counts, shallow | empty | wild))


KINDS = [
    silent_genes,
    silent_logs,
    log_offsets,
    sample_factors,
    zero_sample,
    shallow_library,
    degraded_samples,
    failed_wells,
    wild_values,
    named_batch,
    unnamed_batch,
    recoded_input,
    no_times,
    everything,
]


def unconnected(shape, n_genes, n_points, n_replicates, noise, seed=0, as_one=False):
    """Logarithms of genes that share a daily rhythm or a pulse, each with its own timing."""
    rng, time = np.random.default_rng(seed), np.arange(n_points) * 48 / n_points
    if shape == "rhythm":
        profile = np.cos(2 * np.pi * (time[:, None] / 24 + rng.random(n_genes)))
    else:
        age = time[:, None] / rng.lognormal(2.2, 0.5, n_genes)
        profile = 2 * rng.choice([-1, 1], n_genes) * (age * np.exp(1 - age)) ** 2
    levels = 8 + profile * rng.uniform(0.5, 1.5, n_genes)
    levels = levels + rng.normal(0, noise, (n_replicates, *levels.shape))
    series = np.arange(n_replicates) * (not as_one)
    index = pd.MultiIndex.from_product([series, time], names=["series", "time"])
    return pd.DataFrame(levels.reshape(-1, n_genes), index).add_prefix("G")

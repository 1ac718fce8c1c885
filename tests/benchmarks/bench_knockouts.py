"""Predicted knockouts against real mutants that the fit has not seen."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from harness import print_table, run

from skgenenet import ARDNetworkInferrer


def read(data, name, *parts):
    folder = data / "networks" / name
    tables = (pd.read_csv(folder / f"{part}.tsv", sep="\t") for part in parts)
    return (folder / "regulators.txt").read_text().split(), *tables


def fit(table, regulators, prior):
    options = {"scale": "log", "progress": False, "random_state": 0}
    return ARDNetworkInferrer(regulators=regulators, prior=prior, **options).fit(table)


def th17(data, with_mutants=False):
    """Yield a network, a gene whose mutants it has not seen, and their log2 changes."""
    parts = "expression", "collectri", "responses"
    regulators, table, prior, responses = read(data, "th17_ciofani", *parts)
    knockouts = responses[responses.kind == "knockout"].set_index("regulator").drop(columns="kind")
    net = fit(table[table.perturbed.isna()], regulators, prior)
    for gene in knockouts.index.intersection(table.columns):
        if with_mutants:
            net = fit(table[~table.perturbed.str.contains(gene, na=False)], regulators, prior)
        yield net, gene, knockouts.loc[gene]


def yeast(data):
    regulators, table, prior = read(data, "yeast_tfko", "expression", "chip")
    changes = table.set_index("series").drop(columns=["time", "perturbed"])
    for half in regulators[::2], regulators[1::2]:
        net = fit(table[~table.series.isin(half)], regulators, prior)
        yield from ((net, gene, changes.loc[gene]) for gene in half)


def explained(cases):
    rows = []
    for net, gene, measured in cases:
        result, change = net.knockout(gene), measured.drop(gene, errors="ignore").dropna()
        predicted, std = (x[change.index].fillna(0) for x in (result.log2_fold_change, result.std))
        errors, moves = predicted - change, change.abs() > 1
        squares = (errors**2).mean(), (change**2).mean()
        by_size = std[moves].mean(), std[~moves].mean()
        rows.append((*squares, predicted.corr(change), (errors.abs() < 2 * std).mean(), *by_size))
    error, unchanged, *others = np.nanmean(rows, axis=0).tolist()
    names = "Explained share|r|Within 2 std|Mean std: genes that double or halve|Others"
    return {"Knockouts": len(rows)} | dict(
        zip(names.split("|"), [1 - error / unchanged, *others], strict=True)
    )


def main(data):
    """Predict each held-out mutant's log2 changes."""
    if not data:
        return
    warnings.simplefilter("ignore", UserWarning)
    studies = {
        "Th17, from the wild type": th17,
        "Th17, with the other mutants": partial(th17, with_mutants=True),
        "Yeast, with the other mutants": yeast,
    }
    table = pd.DataFrame({name: explained(cases(data)) for name, cases in studies.items()}).T
    print_table("Real knockouts", ["Study", *table], table.itertuples())


if __name__ == "__main__":
    run(main)

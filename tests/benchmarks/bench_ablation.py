"""What each heuristic of the default network method buys: every one is switched off in turn."""

import warnings
from dataclasses import replace

import damage
import numpy as np
import pandas as pd
from harness import print_table, run
from joblib import Parallel, delayed
from network_sets import (
    SIMULATORS,
    aupr,
    autoregression,
    judged,
    names,
    products,
    published,
    shuffled,
)

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import Simulation, make_gene_network, make_genome_study
from skgenenet.dynamics.model.settings import Settings

SEEDS = range(200, 203)
REGULATORS = [f"G{k + 1}" for k in range(15)]
OFF = {
    "tempering": 1.0,
    "discrepancy": 0.0,
    "hub_prior": False,
    "heavy_tailed_inputs": False,
    "hidden_treatment": False,
    "same_sample": False,
    "negative_controls": False,
    "n_control_runs": 0,
    "blend_estimates": False,
    "max_factors": 0,
    "series_offsets": False,
    "n_offset_fits": 0,
    "admitted_errors": False,
    "product_odds": 0.0,
    "denoise_mutants": False,
    "share_directions": False,
}


def precise(seed):
    options = {"intrinsic_noise": 0.01, "measurement_noise": 0.005, "design": "relaxation"}
    return make_gene_network(20, random_state=seed, **options)


def hidden_hubs(seed):
    """The four regulators with the most targets were not measured."""
    expression, edges, inputs = make_gene_network(60, n_regulators=12, random_state=seed)
    hubs = edges.regulator.value_counts().index[:4]
    seen = ~edges.regulator.isin(hubs) & ~edges.target.isin(hubs)
    return Simulation(expression.drop(columns=hubs), edges[seen], inputs)


def damaged(kind):
    def make(seed):
        case = damage.BASES["relaxing"](seed)
        return case._replace(expression=kind(case.expression, np.random.default_rng(seed)).damaged)

    return make


def shared_pulse(seed):
    return Simulation(damage.unconnected("pulse", 150, 24, 1, 0.15, seed), precise(0).edges[:0], [])


def genome(seed):
    return Simulation(*make_genome_study(300, n_regulators=15, random_state=seed)[:2], [])


def knockouts(seed):
    genes = names(40)
    options = {"n_series": 2, "intrinsic_noise": 0.1, "steady_states": genes * 4}
    return make_gene_network(40, random_state=seed, **options)


def mutant_series(seed):
    """Four series of the wild type, and one without each of the four largest hubs."""
    hubs = make_gene_network(30, random_state=seed).edges.regulator.value_counts().index[:4]
    return make_gene_network(30, n_series=4, mutant_series=hubs, random_state=seed)


def steady(seed):
    """Samples under unknown conditions, in which G0 drives G1, G2 drives G3, and so on."""
    levels = np.random.default_rng(seed).normal(size=(60, 12))
    levels[:, 1::2] += 1.5 * levels[:, ::2]
    table = pd.DataFrame(levels).add_prefix("G")
    edges = pd.DataFrame(
        {"regulator": table.columns[::2], "target": table.columns[1::2], "sign": 1}
    )
    return Simulation(table.assign(time=np.nan), edges, [])


def wide_and_weak(seed):
    return make_gene_network(600, n_regulators=60, n_series=4, n_points=8, random_state=seed)


FAMILIES = {
    "treated": SIMULATORS["kinetic, treated"],
    "untold": SIMULATORS["kinetic, treatment untold"],
    "relaxing": SIMULATORS["kinetic, relaxing, no lag"],
    "precise": precise,
    "hidden hubs": hidden_hubs,
    "offsets": damaged(damage.log_offsets),
    "unnamed batch": damaged(damage.unnamed_batch),
    "shuffled": lambda seed: shuffled(make_gene_network(50, random_state=seed), seed),
    "unrelated": lambda seed: autoregression(seed, 100, strength=0),
    "pulse": shared_pulse,
    "genome": genome,
    "wide": wide_and_weak,
    "products": products,
    "knockouts": knockouts,
    "mutant series": mutant_series,
    "steady": steady,
}
LISTS = {"genome": REGULATORS, "wide": names(60)}


def judge(case, settings=None, **options):
    """Return every pair of a fit under these settings, and whether it is a true edge."""
    net = ARDNetworkInferrer(inputs=case.inputs, progress=False, random_state=0, **options)
    net._settings = settings or Settings()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return judged(net.fit(case.expression).edges(), case.edges)


def n_false(table):
    return int(((table.probability > 0.5) & ~table.true).sum())


def measure(families, settings):
    def cell(name, cases):
        options = {"n_sweeps": 60, "regulators": LISTS.get(name)}
        tables = Parallel(-1)(delayed(judge)(case, settings, **options) for case in cases)
        false = sum(map(n_false, tables))
        return (
            f"{np.mean([*map(aupr, tables)]):.3f} ({false})"
            if len(cases[0].edges)
            else f"({false})"
        )

    return map(cell, families, families.values(), strict=True)


def main(data):
    """Print the mean AUPR, and in brackets the false edges above 0.5, without each heuristic."""
    families = {name: [make(seed) for seed in SEEDS] for name, make in FAMILIES.items()}
    if data:
        families["DREAM4"] = [published(data, f"dream4_100_{k}") for k in (1, 2)]
        families["SOS"] = [published(data, f"sos_{k}") for k in (1, 2)]
    variants = {"nothing": {}} | {name: {name: value} for name, value in OFF.items()}
    variants |= {f"start_persistence at {x}": {"start_persistence": x} for x in (0.0, 1.0)}
    rows = ((name, *measure(families, replace(Settings(), **x))) for name, x in variants.items())
    print_table("Ablation", ["Switched off", *families], rows)


if __name__ == "__main__":
    run(main)

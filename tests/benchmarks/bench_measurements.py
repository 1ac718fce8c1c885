"""What damaged measurements cost, and what genes that only share a time course yield."""

import damage
import numpy as np
from bench_ablation import judge, n_false
from harness import print_table, run
from joblib import Parallel, delayed
from network_sets import aupr

from skgenenet.datasets import Simulation

# Seeds that played no part in choosing the defaults.
SEEDS = range(400, 404)


def both_scores(kind, base, seed):
    case = base(seed)
    if (found := kind(case.expression, np.random.default_rng(seed))) is None:
        return None
    tables = (judge(case._replace(expression=X), scale=found.scale, n_sweeps=60) for X in found[:2])
    return [(aupr(table), n_false(table)) for table in tables]


def damage_rows():
    for kind in damage.KINDS:
        cells = []
        for base in damage.BASES.values():
            scores = Parallel(-1)(delayed(both_scores)(kind, base, seed) for seed in SEEDS)
            (damaged, false), (undone, usual) = (
                np.mean(scores, axis=0) if scores[0] else np.zeros((2, 2))
            )
            cells.append(f"{damaged / undone:.2f} ({false:.0f}, {usual:.0f})" if undone else "")
        yield kind.__name__.replace("_", " "), *cells


def n_edges(*arguments):
    table = damage.unconnected(*arguments, seed=SEEDS[0])
    return n_false(judge(Simulation(table, damage.BASES["treated"](0).edges[:0], [])))


def main(data):
    """Print AUPR over that of the mended table; in brackets, the false edges above 0.5 of both."""
    print_table("Damage", ["Damage", *damage.BASES], damage_rows())
    designs = [(500, 12, 3, 0.25), (300, 24, 3, 0.4), (300, 48, 1, 0.2), (1000, 16, 2, 0.1)]
    rows = (
        (*design, *Parallel(-1)(delayed(n_edges)(shape, *design) for shape in ("rhythm", "pulse")))
        for design in designs
    )
    header = ["Genes", "Times", "Replicates", "Noise", "Rhythm", "Pulse"]
    print_table("Edges above 0.5 among unconnected genes", header, rows)


if __name__ == "__main__":
    run(main)

"""The network methods' accuracy, calibration and predictions."""

import warnings

import numpy as np
import pandas as pd
from harness import peer, print_table, run
from joblib import Parallel, delayed
from network_sets import SIMULATORS, aupr, autoregression, judged, published, shuffled, untold
from sklearn.linear_model import RidgeCV

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_three_variables

# Seeds that played no part in choosing the defaults.
SEEDS = range(100, 105)
DREAM4 = [f"dream4_100_{k}" for k in (1, 2, 3)]
SIMULATED = {
    "dream4_100": DREAM4,
    "dream4_10": [f"dream4_10_{k}" for k in (1, 2, 3)],
    "dream3_10": ["dream3_10_ecoli1", "dream3_10_yeast1"],
    "dream3_50": ["dream3_50_ecoli1", "dream3_50_yeast1"],
    "dream3_100": ["dream3_100_ecoli1"],
    "millar10": ["millar10_hi_1", "millar10_lo_1"],
}
REAL = {"sos": ["sos_1", "sos_2"], "irma": ["irma_on", "irma_off"]}


def infer(case, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        net = ARDNetworkInferrer(inputs=case.inputs, progress=False, random_state=0, **options)
        return net.fit(case.expression)


def judge(case, **options):
    return judged(infer(case, **options).edges(), case.edges)


def each(work, cases):
    return Parallel(-1)(delayed(work)(case) for case in cases)


def judged_families(data):
    """Return each family's judged edge tables, for simulated and for real data."""
    cases = {name: [make(seed) for seed in SEEDS] for name, make in SIMULATORS.items()}
    if data:
        sets = SIMULATED | REAL
        cases |= {name: [published(data, folder) for folder in sets[name]] for name in sets}
        cases["dream4_100, treatment untold"] = [untold(case) for case in cases["dream4_100"]]
    tables = {name: each(judge, family) for name, family in cases.items()}
    real = {name: tables.pop(name) for name in REAL if data}
    return tables, real


def pooled(families):
    return pd.concat([table for tables in families.values() for table in tables])


def honesty(name, table):
    sure, likely = table[table.probability > 0.9], table[table.probability > 0.5]
    signed = likely[likely.true & (likely.true_sign != 0)]
    right = float((signed.sign == signed.true_sign).mean())
    return name, len(sure), float(sure.true.mean()), len(likely), float(likely.true.mean()), right


def draw_calibration(simulated, real, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.6, 4.2), layout="constrained")
    ax = figure.subplots()
    ax.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    groups = {"simulated": (pooled(simulated), "o-", "#0072B2")}
    if real:
        groups["SOS and IRMA"] = pooled({name: real[name] for name in REAL}), "^:", "0.2"
    for name, (table, style, colour) in groups.items():
        bins = table.groupby(np.digitize(table.probability, [0.05, 0.15, 0.3, 0.5, 0.7, 0.9]))
        means = bins[["probability", "true"]].mean()[bins.size() >= 10]
        ax.plot(means.probability, means.true, style, color=colour, label=name)
    ax.set(xlabel="stated probability", ylabel="share of edges that are true")
    ax.legend(frameon=False)
    figure.savefig(path, dpi=110)


def n_likely(case):
    return len(infer(case).edges(0.5))


def is_exact(case):
    table = judge(case)
    return table.true.equals(table.probability > 0.5)


def one_step_errors(case):
    train, test = case.expression.loc[:8], case.expression.loc[9:]
    net = infer(case._replace(expression=train))
    (before, after), (test_before, truth) = (
        (table.groupby("series").shift().dropna(), table[net.genes_].drop(0, level="time"))
        for table in (train, test)
    )
    ridge = RidgeCV(np.logspace(-2, 2, 9), alpha_per_target=True).fit(before, after)
    guesses = (
        net.predict(test).loc[truth.index],
        test_before[net.genes_],
        ridge.predict(test_before),
    )
    return [float(np.sqrt(np.mean((truth - guess).to_numpy() ** 2))) for guess in guesses]


def prior_gains(case):
    """Return the gain on the other half of the edges, and that on all from as many random ones."""
    rng, ends = np.random.default_rng(0), ["regulator", "target"]
    half = case.edges.sample(frac=0.5, random_state=0)[ends]
    random = pd.DataFrame(
        rng.choice(case.expression.filter(like="G").columns, half.shape), columns=ends
    )
    none, true, false = (judge(case, prior=prior) for prior in (None, half, random))
    rest = true[~true.prior]
    return aupr(rest) - aupr(none.merge(rest[ends])), aupr(false) - aupr(none)


def knockout_correlation(folder):
    net = infer(published(folder.parents[1], folder.name))
    measured = pd.read_csv(folder / "knockouts.tsv", sep="\t", index_col=0).loc[net.genes_]
    warnings.simplefilter("ignore", UserWarning)
    predicted = np.array([net.knockout(gene).mean for gene in net.genes_])
    others = ~np.eye(len(predicted), dtype=bool)
    changes = [(x - np.median(x, axis=0))[others] for x in (predicted, measured.to_numpy())]
    return float(np.corrcoef(changes)[0, 1])


def main(data):
    """Measure the default network method. With matplotlib, also draw calibration.png here."""
    simulated, real = judged_families(data)
    rows = [
        (name, float(np.mean(scores)), ", ".join(f"{score:.2f}" for score in scores))
        for name, tables in (simulated | real).items()
        for scores in [list(map(aupr, tables))]
    ]
    print_table("AUPR", ["Data", "Mean", "Each"], rows)
    groups = {"all simulated": simulated} | {
        name: {name: x} for name, x in (simulated | real).items()
    }
    header = ["Data", "Above 0.9", "True", "Above 0.5", "True", "Right sign"]
    print_table("Calibration", header, [honesty(name, pooled(x)) for name, x in groups.items()])
    if peer("matplotlib"):
        draw_calibration(simulated, real, "calibration.png")
    unrelated = [autoregression(seed, 100, strength=0) for seed in SEEDS]
    rows = [
        ("Edges above 0.5 among 100 unrelated genes", each(n_likely, unrelated)),
        (
            "Seeds of 20 with exactly the three-variable system's edges",
            sum(each(is_exact, [make_three_variables(100, seed) for seed in range(100, 120)])),
        ),
    ]
    if data:
        cases = [published(data, name) for name in DREAM4]
        mixed = [shuffled(case, seed) for case in cases for seed in SEEDS[:2]]
        errors = np.mean(each(one_step_errors, cases), axis=0).round(4)
        correlations = each(knockout_correlation, [data / "networks" / name for name in DREAM4])
        small = [published(data, name) for name in SIMULATED["dream4_10"]]
        rows += [
            (
                "AUPR gained from a true half as the prior; from a random one",
                np.round(each(prior_gains, cases), 3).tolist(),
            ),
            ("Edges above 0.5 in shuffled DREAM4-100", each(n_likely, mixed)),
            ("Held-out one-step RMSE: skgenenet, persistence, ridge", errors),
            ("Correlation with the measured knockouts", np.round(correlations, 3)),
            (
                'AUPR of method="map" on dream4_10',
                [round(aupr(judge(c, method="map")), 2) for c in small],
            ),
        ]
    print_table("Null data and predictions", ["Check", "Result"], rows)


if __name__ == "__main__":
    run(main)

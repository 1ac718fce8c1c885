"""What mutants and steady states buy: edges, predicted knockouts, and the choice of experiments."""

import warnings

import numpy as np
import pandas as pd
from bench_ablation import mutant_series
from bench_network import DREAM4, SEEDS, SIMULATED, each, infer, judge
from bench_real_data import Study, scored
from harness import print_table, run
from network_sets import aupr, judged, published, with_mutants
from sklearn.metrics import average_precision_score

from skgenenet.datasets import make_gene_network

# A change is large from this size on; DREAM4's levels run from 0 to 1.
LARGE = 0.2


def only(case, genes):
    """Keep the series, and the steady states of these knockouts."""
    table = case.expression
    timed = table.reset_index()["time"].notna().to_numpy()
    return case._replace(expression=table[timed | table["perturbed"].isin(genes)])


def designs(data, name):
    knockouts = with_mutants(data, name, "knockouts")
    steady = knockouts.expression[knockouts.expression.time.isna()].drop(columns="treatment")
    cases = [
        published(data, name),
        knockouts,
        with_mutants(data, name, "knockouts", "knockdowns"),
        knockouts._replace(expression=steady, inputs=[]),
    ]
    return [aupr(judge(case)) for case in cases]


def knockout_errors(case, folder, file):
    """Return the RMSE, and for large and small changes the share within 2 std and the mean std."""
    warnings.simplefilter("ignore", UserWarning)
    net = infer(case)
    usual = pd.read_csv(folder / "knockouts.tsv", sep="\t", index_col=0).median()
    truth = pd.read_csv(folder / f"{file}.tsv", sep="\t", index_col=0).filter(like="G", axis=0)
    parts = []
    for label, levels in truth.head(40).iterrows():
        mean, std, change, *_ = net.knockout(label.split(","))
        large = ((levels - usual).abs() > LARGE) | (change.abs() > LARGE)
        parts.append(pd.DataFrame({"error": mean - levels, "std": std, "large": large})[std > 0])
    table = pd.concat(parts).eval("covered = abs(error) < 2 * std")
    by_size = table.groupby("large")[["covered", "std"]].mean()
    return [np.sqrt((table.error**2).mean()), *by_size.loc[True], *by_size.loc[False]]


def suggestion_gains(case, n=10):
    """Return the AUPR gained from the suggested knockouts, random ones, and the true hubs'."""
    net = infer(only(case, []))
    before = aupr(judged(net.edges(), case.edges))
    choices = [
        net.suggest_experiments(n).gene,
        np.random.default_rng(0).choice(net.genes_, n, replace=False),
        case.edges.regulator.value_counts().index[:n],
    ]
    return [aupr(judge(only(case, genes))) - before for genes in choices]


def naming_gains(seed):
    """Return the AUPR and the mean probability of the edges into deleted genes: named, unnamed."""
    case = mutant_series(seed)
    tables = judge(case), judge(case._replace(expression=case.expression.drop(columns="perturbed")))
    into = (x.probability[x.true & x.target.isin(case.expression.perturbed)] for x in tables)
    return [*map(aupr, tables), *(x.mean() for x in into)]


def steady_state_gain(study):
    fits = study.fit(), study.fit(rows=study.expression.time.notna())
    return [float(average_precision_score(*scored(net, study.gold))) for net in fits]


def averaged(work, cases):
    return [float(x) for x in np.mean(each(work, cases), axis=0)]


def main(data):
    """Measure the default method with mutants. examples/pho4.py measures a real study."""
    warnings.simplefilter("ignore", UserWarning)
    header = ["AUPR, named", "unnamed", "Edges into them, named", "unnamed"]
    print_table("Mutant series", header, [averaged(naming_gains, SEEDS)])
    genes = [f"G{k + 1}" for k in range(50)]
    cases = {
        "50 genes": [make_gene_network(50, steady_states=genes, random_state=x) for x in SEEDS]
    }
    if data:
        cases["DREAM4-100"] = [with_mutants(data, name, "knockouts") for name in DREAM4]
    rows = [(name, *averaged(suggestion_gains, x)) for name, x in cases.items()]
    print_table("AUPR gained from ten knockouts", ["Data", "Suggested", "Random", "Hubs"], rows)
    if not data:
        return
    sets = {"DREAM4-100": DREAM4, "DREAM4-10": SIMULATED["dream4_10"]}
    rows = [(name, *averaged(lambda x: designs(data, x), x)) for name, x in sets.items()]
    print_table("AUPR", ["Data", "Series", "+ knockouts", "+ knockdowns", "Knockouts alone"], rows)

    def errors(names, kinds, file):
        return averaged(
            lambda x: knockout_errors(with_mutants(data, x, *kinds), data / "networks" / x, file),
            names,
        )

    rows = [
        ("Double, from series and knockouts", *errors(DREAM4, ["knockouts"], "double_knockouts")),
        ("Double, from series", *errors(DREAM4, [], "double_knockouts")),
        *(
            (f"Single, from series; {name}", *errors(x, [], "knockouts"))
            for name, x in sets.items()
        ),
    ]
    header = ["Knockouts", "RMSE", "Large: within 2 std", "std", "Others: within 2 std", "std"]
    print_table("Predicted knockouts", header, rows)
    studies = [Study(data / "networks" / name) for name in ("bsubtilis_all", "yeast_gasch")]
    rows = [(study.name, *steady_state_gain(study)) for study in studies]
    print_table("Real steady states", ["Set", "AUPR with them", "Without"], rows)


if __name__ == "__main__":
    run(main)

"""A real mutant: Candida glabrata starved of phosphate, with and without PHO4.

Finds Pho4's targets, and predicts its knockout. It is meant for the counts and the sample sheet of
github.com/binhe-lab/E009-Pi-timecourse, in one folder with `regulators.txt` and, to score the
result, `targets.txt` (the targets in figure 5 of eLife article 25157).
Without a folder it uses a simulated study with the same design.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from skgenenet import ARDNetworkInferrer, read_expression
from skgenenet.datasets import make_gene_network
from skgenenet.io import read_regulators
from skgenenet.plotting import plot_profiles

PHO4 = "CAGL0D05170g"


def published(folder):
    """Return the study, its regulators, the deleted gene and its known targets."""
    expression = read_expression(
        folder / "Ex009_reads_per_transcript_2017-10-18.txt",
        samples=folder / "Ex009_experiment_set_up_20171019.csv",
        series="Genotype",
        time_of={"pre": 0},
        leave_out="del80",
        perturbed={"del4": PHO4},
    )
    regulators, targets = (read_regulators(folder / f"{x}.txt") for x in ("regulators", "targets"))
    return expression, regulators, PHO4, targets


def simulated():
    """Return the same for a simulated wild type, and a mutant of its largest hub."""
    options = {"n_regulators": 6, "n_series": 2, "design": "relaxation", "random_state": 0}
    edges = make_gene_network(40, **options).edges
    hub = edges["regulator"].mode()[0]
    expression = make_gene_network(40, mutant_series=[hub], **options).expression
    return expression, list(expression.columns[:6]), hub, edges["target"][edges["regulator"] == hub]


def main():
    """Run the study."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the study's folder")
    parser.add_argument("-o", "--output", type=Path, default=Path("results"), metavar="DIR")
    options = parser.parse_args()
    folder = options.data
    expression, regulators, gene, targets = simulated() if folder is None else published(folder)
    network = ARDNetworkInferrer(regulators=regulators, random_state=0).fit(expression)

    edges = network.edges(regulator=gene)
    edges["known"] = edges["target"].isin(targets)
    print(edges[["target", "probability", "sign", "known"]].head(15).to_string(index=False))
    aupr = average_precision_score(edges["known"], edges["probability"])
    print(f"\nAUPR on the known targets: {aupr:.2f} (chance: {edges['known'].mean():.2f})")

    is_mutant = (expression["perturbed"] != "").to_numpy()
    normal, mutant = network.normalize(expression).groupby(is_mutant).mean().to_numpy()
    floor = network.scale_ == "counts"
    measured = np.log2((mutant + floor + 1e-9) / (normal + floor + 1e-9))
    falls = (measured < -2) & (network.genes_ != gene)
    predicted = network.knockout(gene).log2_fold_change
    share = predicted[falls].sum() / measured[falls].sum()
    print(f"{falls.sum()} genes fall fourfold; the knockout gives {share:.0%} of their log fall.\n")
    print(network.suggest_experiments(3)[["gene", "reason"]].to_string(index=False))

    options.output.mkdir(parents=True, exist_ok=True)
    axes = plot_profiles(network, expression, [gene, *edges["target"][:5]]).axes
    axes[gene].figure.savefig(options.output / "pho4-targets.png", dpi=120)
    print(f"\nThe picture is in {options.output}.")


if __name__ == "__main__":
    main()

"""The circadian clock of Arabidopsis in constant light, after Wernisch's study.

Draws the genes' profiles, their network, and how LHY and GI depend on their likeliest regulators.
It is meant for the microarray series of Michael et al. 2008 (PMID 18248097): ten clock genes,
every 4 hours for two days. Those are other measurements than Wernisch's, and twelve points decide
little, so the script also shows which edges survive a change of scale and of method.
Without a file it uses a simulated clock with the same design.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import pyplot

from skgenenet import ARDNetworkInferrer, read_expression
from skgenenet.datasets import make_circadian_clock
from skgenenet.plotting import plot_dependency, plot_network, plot_profiles


def simulated():
    """Return twelve points of the simulated clock's series in constant light."""
    return make_circadian_clock().expression.loc[[4]].iloc[:24:2].drop(columns="light")


def compare(network, levels):
    """Print the likeliest edges beside their probabilities under two other sound analyses."""
    others = {
        "linear scale": ARDNetworkInferrer(scale="linear", random_state=0).fit(levels),
        "paper's method": ARDNetworkInferrer("map", scale="log", random_state=0).fit(
            np.log2(levels)
        ),
    }
    edges = network.edges(top=12).set_index(["regulator", "target"])
    table = edges[["sign", "probability"]].copy()
    robust = edges["probability"] >= 0.5
    for name, other in others.items():
        theirs = other.edges().set_index(["regulator", "target"]).loc[edges.index]
        table[name] = theirs["probability"]
        robust &= (theirs["probability"] >= 0.5) & (theirs["sign"] == edges["sign"])
    print(table.to_string(float_format="{:.2f}".format), end="\n\n")
    print(f"Edges above 0.5: {len(network.edges(0.5))}; above 0.9: {len(network.edges(0.9))}.")
    names = [f"{regulator} -> {target}" for regulator, target in edges.index[robust]]
    print(f"Above 0.5, with one sign, in all three analyses: {', '.join(names) or 'none'}.")


def draw_dependencies(network, targets):
    """Draw each target against its likeliest regulator, and against its likeliest two."""
    figure, rows = pyplot.subplots(len(targets), 2, figsize=(9, 6.5), layout="constrained")
    for target, (left, right) in zip(targets, rows, strict=True):
        likeliest = network.probabilities_[target].drop(target).nlargest(2)
        plot_dependency(network, target, likeliest.index[0], ax=left)
        plot_dependency(network, target, list(likeliest.index), ax=right)
        left.set_title(f"probability {likeliest.iloc[0]:.2f}")
        right.set_title("probabilities {:.2f} and {:.2f}".format(*likeliest))
    return figure


def main():
    """Run the study."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the table of expression levels")
    parser.add_argument("-o", "--output", type=Path, default=Path("results"), metavar="DIR")
    options = parser.parse_args()
    if options.data is None:
        print("No file was given, so this is a simulated clock.\n")
    levels = simulated() if options.data is None else read_expression(options.data)

    # The levels swing several hundredfold, so all pictures show their logarithms.
    logs = np.log2(levels)
    network = ARDNetworkInferrer(scale="log", random_state=0).fit(logs)
    compare(network, levels)

    figures = {
        "profiles": plot_profiles(network, logs, n_steps=6).axes["LHY"].figure,
        "network": plot_network(network, min_probability=0.4).ax.figure,
        "dependencies": draw_dependencies(network, ["LHY", "GI"]),
    }
    options.output.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(options.output / f"arabidopsis-{name}.png", dpi=120)
    print(f"The pictures are in {options.output}.")


if __name__ == "__main__":
    main()

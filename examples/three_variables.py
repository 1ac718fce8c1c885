"""Fit the paper's three-variable system, and plot the true functions against the fitted ones."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from skgenenet import LinearSEGaussianProcessRegressor
from skgenenet.arrays import Floats
from skgenenet.datasets import make_three_variables, three_variable_map

NAMES = ["x", "y", "z"]
# The two variables that each one truly depends on.
PARENTS = [(0, 1), (1, 2), (1, 2)]


def report(gp: LinearSEGaussianProcessRegressor, states: Floats) -> None:
    """Print each function's relevances, and its error at the simulated states."""
    rows = [f"next {name}" for name in NAMES]
    for kind, values in [("Linear", gp.linear_relevance_), ("Nonlinear", gp.nonlinear_relevance_)]:
        table = pd.DataFrame(values, rows, NAMES).to_string(float_format="{:.2g}".format)
        print(f"{kind} relevances\n{table}\n")
    errors = np.sqrt(np.mean((gp.predict(states) - three_variable_map(states)) ** 2, axis=0))
    for row, error, noise in zip(rows, errors, np.sqrt(gp.noise_variance_), strict=True):
        print(f"{row}: RMSE {error:.2f} against the true function; noise {noise:.2f} (true: 0.71)")


def plot(gp: LinearSEGaussianProcessRegressor, states: Floats) -> Figure:
    """Draw the true surfaces above the fitted ones, with the states that the fit saw."""
    figure = Figure(figsize=(11, 6.2), layout="constrained")
    columns = figure.subplots(2, 3, sharex="col", sharey="col").T
    for target, (axes, parents) in enumerate(zip(columns, PARENTS, strict=True)):
        mesh = np.meshgrid(*(np.linspace(v.min(), v.max(), 60) for v in states.T[list(parents)]))
        grid = np.tile(states.mean(axis=0), (mesh[0].size, 1))
        grid[:, parents] = np.reshape(mesh, (2, -1)).T
        true, fitted = (
            f(grid)[:, target].reshape(60, 60) for f in (three_variable_map, gp.predict)
        )
        levels = np.arange(np.floor(true.min()), np.ceil(true.max()) + 1)
        for ax, surface, kind in zip(axes, (true, fitted), ("True", "Fitted"), strict=True):
            filled = ax.contourf(*mesh, surface, levels, cmap="cividis", extend="both")
            ax.scatter(*states.T[list(parents)], s=9, c="white", edgecolors="black", linewidths=0.4)
            ax.set(title=f"{kind} next {NAMES[target]}", ylabel=NAMES[parents[1]])
        axes[1].set_xlabel(NAMES[parents[0]])
        figure.colorbar(filled, ax=axes, shrink=0.6)
    return figure


def main() -> None:
    """Run the study from the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path(), help="where the picture goes")
    output = parser.parse_args().output
    states = make_three_variables(200, random_state=0).expression.to_numpy()
    gp = LinearSEGaussianProcessRegressor().fit(states[:-1], states[1:])
    report(gp, states)
    output.mkdir(parents=True, exist_ok=True)
    plot(gp, states).savefig(output / "three-variables.png", dpi=90)
    print(f"\nWrote {output / 'three-variables.png'}")


if __name__ == "__main__":
    main()

"""Remove a regulator from a simulated circuit, recover its profile, and forecast new series."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from skgenenet import GPStateSpaceModel
from skgenenet.datasets import make_hidden_regulator
from skgenenet.plotting.style import BAND_ALPHA, BLUE, INK, ORANGE, get_axes

CIRCUITS = "repressilator", "ring", "fan", "feedback"
N_TRAINING_SERIES, HISTORY, HORIZON = 6, 20, 10


def band(ax, time, mean, std, colour, label, style="-"):
    """Draw a mean with its 95% interval."""
    ax.plot(time, mean, style, color=colour, label=label)
    low, high = mean - 1.96 * std, mean + 1.96 * std
    ax.fill_between(time, low, high, color=colour, alpha=BAND_ALPHA, linewidth=0)


def main() -> None:
    """Run the study from the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--circuit", choices=CIRCUITS, default=CIRCUITS[0])
    parser.add_argument("-o", "--output", type=Path, default=Path(), help="where the picture goes")
    arguments = parser.parse_args()

    data = make_hidden_regulator(arguments.circuit, n_series=36, random_state=0).expression
    regulator = data.pop("R")
    train, test = data.loc[:N_TRAINING_SERIES], data.loc[N_TRAINING_SERIES + 1 :]
    models = {
        "one hidden variable": GPStateSpaceModel(n_hidden=1).fit(train),
        "none": GPStateSpaceModel(n_hidden=0).fit(train),
    }

    # A hidden variable has no units and no sign, so both are borrowed from the truth.
    mean, std = (
        part[:, 0] for part in models["one hidden variable"].transform(test, return_std=True)
    )
    truth = regulator.loc[test.index]
    correlation = abs(spearmanr(mean, truth)[0])
    slope, offset = np.polyfit(mean, truth, 1)
    print(f"Rank correlation with the removed regulator, on new series: {correlation:.2f}")

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    left, right = (get_axes(ax) for ax in figure.subplots(1, 2))
    shown = N_TRAINING_SERIES + 1
    series, rows = test.loc[shown], test.index.get_loc(shown)
    band(left, series.index, offset + slope * mean[rows], abs(slope) * std[rows], BLUE, "recovered")
    left.plot(truth.loc[shown], ".", color=INK, label="measured, never shown to the model")
    left.set(
        title=f"Regulator R (rank correlation {correlation:.2f})", xlabel="time", ylabel="level"
    )

    history = test[test.index.get_level_values("time") < HISTORY]
    for (name, model), colour, style in zip(
        models.items(), (BLUE, ORANGE), ("-", "--"), strict=True
    ):
        forecast = model.forecast(history, HORIZON)
        error = np.sqrt(((forecast.mean - test.loc[forecast.mean.index]) ** 2).mean(axis=None))
        print(f"{name}: forecast RMSE {error:.3f}, one-step score {model.score(test):.2f}")
        path, spread = (part.loc[shown, "A"] for part in forecast)
        band(right, path.index, path, spread, colour, f"{name} (RMSE {error:.3f})", style)
    right.plot(series["A"].iloc[: HISTORY + HORIZON], ".", color=INK)
    right.set(title="Forecast of its target A", xlabel="time", ylabel="level")

    for ax in (left, right):
        ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2)
    arguments.output.mkdir(parents=True, exist_ok=True)
    figure.savefig(arguments.output / "hidden-regulator.png", dpi=130)
    print(f"Wrote hidden-regulator.png to {arguments.output}")


if __name__ == "__main__":
    main()

"""The state-space model on published input-output series and on simulated systems."""

import numpy as np
import pandas as pd
from harness import print_table, run, timed
from scipy.stats import spearmanr

from skgenenet import GPStateSpaceModel
from skgenenet.datasets import make_circadian_clock, make_hidden_regulator, three_variable_map
from skgenenet.state_space.averaging import Prediction
from skgenenet.state_space.filtering import predict, run_filter

# The mean of five seeds in its authors' log: github.com/TengjieZheng/rgpssm at 4859087.
RGPSSM = {
    "actuator": 1.048,
    "ballbeam": 0.046,
    "drive": 0.801,
    "dryer": 0.103,
    "gas_furnace": 1.373,
}
CIRCUITS = ["repressilator", "ring", "fan", "feedback"]
SEEDS = range(3)
HISTORY, HORIZON = 20, 10


def van_der_pol(x):
    for _ in range(10):
        x = x + 0.04 * np.c_[x[:, 1], (1 - x[:, 0] ** 2) * x[:, 1] - x[:, 0]]
    return x


# The map, the number of variables, and the standard deviations of process and measurement noise.
SYSTEMS = {
    "Three variables": (three_variable_map, 3, 0.5**0.5, 0.3),
    "Van der Pol": (van_der_pol, 2, 0.07, 0.1),
    "Toggle switch": (lambda x: 0.7 * x - 0.45 * np.tanh(x[:, ::-1]), 2, 0.15, 0.1),
    "Ricker": (lambda x: x + 2.3 * (1 - np.exp(x)), 1, 0.1, 0.1),
    "Kink": (lambda x: 0.8 + (x + 0.2) * (1 - 5 / (1 + np.exp(-2 * x))), 1, 0.05, 0.28),
}


def simulate(system, n_series, n_points, rng):
    step, n_states, process, measurement = SYSTEMS[system]
    states = [rng.normal(0, 0.5, (n_series, n_states))]
    for _ in range(n_points - 1):
        states.append(step(states[-1]) + rng.normal(0, process, states[0].shape))
    index = pd.MultiIndex.from_product([range(n_series), range(n_points)], names=["series", "time"])
    return pd.DataFrame(rng.normal(np.stack(states, 1), measurement).reshape(len(index), -1), index)


def split(data):
    time = data.index.get_level_values("time")
    return data[time < HISTORY], data[(time >= HISTORY) & (time < HISTORY + HORIZON)]


def mean_only_forecast(model, history):
    """The last step's mean and std if each step takes the mean before it as certain."""
    (gps, noise, *_), grid = model._models.members[0], model._lay_out(history, None, None).grid
    state = run_filter(gps, noise, grid).posterior
    mean = state.mean[HISTORY - 1 :: HISTORY]
    certain = np.zeros_like(state.cov[: len(mean)])
    for _ in range(HORIZON):
        mean, cov, _ = predict(gps, noise, mean, certain, mean[:, :0])
    genes = Prediction(mean @ noise.sensor.T, noise.sensor @ cov @ noise.sensor.T)
    return model._in_user_units(genes, include_noise=True)


def coverage_row(system):
    covered = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        model = GPStateSpaceModel(n_hidden=0).fit(simulate(system, 8, 30, rng))
        history, future = split(simulate(system, 200, HISTORY + HORIZON, rng))
        last = slice(HORIZON - 1, None, HORIZON)
        full = [part.to_numpy()[last] for part in model.forecast(history, HORIZON)]
        forecasts = full, mean_only_forecast(model, history)
        covered.append([(abs(future.to_numpy()[last] - m) < 1.96 * s).mean() for m, s in forecasts])
    return system, *(f"{share:.1%}" for share in np.mean(covered, axis=0))


def regulator_row(circuit):
    correlations, results = [], []
    for seed in SEEDS:
        data = make_hidden_regulator(circuit, n_series=56, random_state=seed).expression
        regulator = data.pop("R")
        train, test = data.loc[:6], data.loc[7:]
        history, future = split(test)
        models = [GPStateSpaceModel(n_hidden).fit(train) for n_hidden in (1, 0)]
        correlations.append(abs(spearmanr(models[0].transform(train)[:, 0], regulator.loc[:6])[0]))
        errors = [(m.forecast(history, HORIZON).mean - future).to_numpy() for m in models]
        results.append(
            [*(np.sqrt((e**2).mean()) for e in errors), *(m.score(test) for m in models)]
        )
    return circuit, f"{min(correlations):.2f} to {max(correlations):.2f}", *np.mean(results, axis=0)


def dynamics_row(folder, name):
    data = pd.read_csv(folder / f"{name}.tsv", sep="\t", index_col="time")
    train, test = data.iloc[: len(data) // 2], data.iloc[len(data) // 2 :]
    model, linear = (GPStateSpaceModel(3, inputs=["u"], n_inducing=n) for n in (20, 0))
    seconds, _ = timed(lambda: model.fit(train), repeats=1)
    forecasts = [m.forecast(train, len(test), inputs=test) for m in (model, linear.fit(train))]
    errors = [forecast.mean["y"].to_numpy() - test["y"].to_numpy() for forecast in forecasts]
    covered = (abs(errors[0]) < 1.96 * forecasts[0].std["y"].to_numpy()).mean()
    one_step = inside(model, data)[len(train) :].mean()
    rmse = [np.sqrt((e**2).mean()) for e in errors]
    return name, *rmse, RGPSSM[name], f"{covered:.0%}", f"{one_step:.0%}", seconds


def inside(model, data):
    """Whether each value lies inside its one-step 95% interval."""
    mean, std = model.predict(data, return_std=True)
    return (abs(data[mean.columns] - mean) < 1.96 * std).to_numpy()


def short_coverage(data, n_points, inputs=None):
    """Train on the start of series 1; test on the other series, and on its own next points."""
    model = GPStateSpaceModel(inputs=inputs).fit(data.loc[[1]].iloc[:n_points])
    hits, step = inside(model, data), data.groupby("series").cumcount().to_numpy()
    own = data.index.isin([1], level="series")
    return [
        hits[rows].mean() if rows.any() else np.nan
        for rows in (~own & (step > 0), own & (step >= n_points))
    ]


def short_studies(data):
    """Yield a name, some tables, and their inputs."""
    seeds = range(10, 18)
    for circuit in CIRCUITS:
        made = (
            make_hidden_regulator(circuit, n_series=8, n_points=25, random_state=k) for k in seeds
        )
        yield circuit, [study.expression.drop(columns="R") for study in made], None
    yield "clock", [make_circadian_clock(random_state=k).expression for k in seeds], ["light"]
    for name in ["dream4_10_", "dream3_10_", "millar10", "sos", "irma_off"] if data else []:
        files = sorted(data.glob(f"networks/{name}*/expression.tsv"))
        tables = [pd.read_csv(file, sep="\t").dropna(subset="time") for file in files]
        yield (
            name.strip("_"),
            [x.set_index(["series", "time"]) for x in tables],
            ["treatment"] * ("4" in name),
        )


def short_rows(data):
    for name, tables, inputs in short_studies(data):
        for n_points in (12, 15, 18):
            shares = np.mean([short_coverage(x, n_points, inputs) for x in tables], axis=0)
            yield name, n_points, *("" if np.isnan(x) else f"{x:.0%}" for x in shares)


def main(data=None):
    """Measure the state-space model's forecasts, hidden profiles and intervals."""
    if data is None:
        print("(No data folder was given, so the input-output series are left out.)")
    else:
        print_table(
            "Simulating the second half of a series from its input, with three hidden variables",
            ["Series", "RMSE", "Linear", "RGPSSM", "95% interval covers", "One step", "Fit (s)"],
            (dynamics_row(data / "dynamics", name) for name in RGPSSM),
        )
    print_table(
        "Values inside the one-step 95% interval, after training on one short series",
        ["Circuit", "Training points", "New series", "The same series, later"],
        short_rows(data),
    )
    print_table(
        "A removed regulator: one hidden variable against none, on new series",
        ["Circuit", "Rank correlation", "Forecast RMSE", "Without", "Score", "Without"],
        map(regulator_row, CIRCUITS),
    )
    print_table(
        f"Outcomes inside the 95% interval, {HORIZON} steps ahead",
        ["System", "Uncertainty carried", "Mean fed forward"],
        map(coverage_row, SYSTEMS),
    )


if __name__ == "__main__":
    run(main)

"""Probabilistic PCA and the autoencoder against their peers."""

import os
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import peer, print_table, run, timed
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor

from skgenenet import AutoencoderReducer, ProbabilisticPCA

os.environ["RAYON_NUM_THREADS"] = "1"  # ppca-rs has its own pool of threads.


def low_rank(n, d, q, noise, rng):
    signal = rng.normal(size=(n, q)) @ rng.normal(size=(q, d))
    return signal + rng.normal(size=d) + noise * rng.normal(size=(n, d))


def imputers():
    """For each library, with its defaults: a function that fits, and returns one that imputes."""
    found = {"skgenenet": lambda X, q: partial(ProbabilisticPCA(q).fit(X).impute, X)}
    if pyppca := peer("pyppca"):

        def fit_pyppca(X, q):
            np.random.seed(0)  # noqa: NPY002  It draws its start from the global generator.
            filled = pyppca.ppca(X, q, False)[-1]
            return lambda: filled

        found["pyppca"] = fit_pyppca
    if ppca_rs := peer("ppca_rs"):

        def fit_ppca_rs(X, q):
            rows = ppca_rs.Dataset(X)
            model = ppca_rs.PPCATrainer(rows).train(state_size=q, quiet=True)
            return lambda: model.extrapolate(rows).numpy()

        found["ppca-rs"] = fit_ppca_rs
    if statsmodels := peer("statsmodels.multivariate.pca"):

        def fit_statsmodels(X, q):
            model = statsmodels.PCA(X, ncomp=q, standardize=False, missing="fill-em", method="eig")
            return lambda: model.projection

        found["statsmodels"] = fit_statsmodels
    return found


def tables_with_gaps(data):
    """Yield a name, a table, the entries to hide from the fit and the number of components."""
    rng = np.random.default_rng(0)
    for n, q, noise in [(2000, 10, 0.5), (2000, 5, 1.0), (20_000, 10, 0.5)]:
        X = low_rank(n, 200, q, noise, rng)
        yield f"{n:,} x 200, noise {noise}", X, rng.random(X.shape) < 0.2, q
        yield "the same, 0 to 60% by column", X, rng.random(X.shape) < np.linspace(0, 0.6, 200), q
    if data is None:
        print("(No data folder was given, so Spellman's yeast data are left out.)")
        return
    table = pd.read_csv(data / "yeast" / "spellman.tsv", sep="\t", index_col=0)
    # statsmodels refuses rows with fewer values than components.
    X = np.ascontiguousarray(table.dropna(thresh=15))
    hidden = (rng.random(X.shape) < 0.05) & ~np.isnan(X)
    for q in (5, 10):
        yield "Spellman", X, hidden, q


def gap_rows(tables, libraries):
    for name, X, hidden, q in tables:
        seen, ours = np.where(hidden, np.nan, X), None
        for library, fit in libraries.items():
            seconds, impute = timed(partial(fit, seen, q), repeats=5)
            ours = ours or seconds
            error = np.sqrt(np.mean((impute() - X)[hidden] ** 2))
            yield name, q, library, seconds, seconds / ours, f"{error:.4f}"


def complete_rows():
    rng = np.random.default_rng(0)
    tall, square = (
        [(200, 20), (100_000, 50), (20_000, 200)],
        [(520, 480), (1000, 1000), (3000, 2500)],
    )
    for n, d in [*tall, *square, (100, 20_000), (600, 5000), (2000, 5000)]:
        for rank in (10, 0):
            X = low_rank(n, d, rank, 1.0, rng)
            ours, ppca = timed(partial(ProbabilisticPCA(10).fit, X), repeats=5)
            theirs, pca = timed(partial(PCA(10, random_state=0).fit, X), repeats=5)
            kept = ppca.subspace_variance_share_ / pca.explained_variance_ratio_.sum()
            apply = [timed(partial(model.transform, X), repeats=9)[0] for model in (pca, ppca)]
            yield f"{n:,} x {d:,}", rank, ours, theirs / ours, f"{kept:.4f}", apply[0] / apply[1]


def digits_rows():
    X = load_digits().data / 16
    for q in (2, 6):
        for seed in range(3):
            train, test = train_test_split(X, random_state=seed)
            reducer = AutoencoderReducer(q, hidden_layer_sizes=(64,), random_state=seed)
            mlp = MLPRegressor(
                hidden_layer_sizes=(64, q, 64),
                activation="tanh",
                solver="lbfgs",
                max_iter=500,
                random_state=seed,
            )
            ours, _ = timed(partial(reducer.fit, train), repeats=1)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                theirs, _ = timed(partial(mlp.fit, train, train), repeats=1)
            error, peer_error = -reducer.score(test), np.mean((mlp.predict(test) - test) ** 2)
            yield q, seed, error, peer_error, f"{1 - error / peer_error:.0%}", ours, theirs


def main(data: Path | None):
    """Time probabilistic PCA and the autoencoder beside their peers."""
    print_table(
        "Probabilistic PCA with gaps",
        ["Data", "Components", "Library", "Fit (s)", "Times ours", "RMSE on hidden entries"],
        gap_rows(list(tables_with_gaps(data)), imputers()),
    )
    print_table(
        "Probabilistic PCA on complete data, 10 components",
        ["Shape", "True rank", "Fit (s)", "PCA, times ours", "Variance over PCA's", "In transform"],
        complete_rows(),
    )
    print_table(
        "Autoencoder on digits, one hidden layer of 64",
        ["Codes", "Split", "Held-out MSE", "MLPRegressor", "Lower by", "Fit (s)", "MLP fit (s)"],
        digits_rows(),
    )


if __name__ == "__main__":
    run(main)

"""The GP's likelihood against LAPACK, and whole fits against scikit-learn, GPy and GPyTorch.

Every library fits constant + linear + ARD squared exponential + noise by L-BFGS, to its own
default tolerance. The peers get standardised data and start their length scales at sqrt(d): from
their default of about 1 they find no nonlinear part once d reaches 30. scikit-learn has no ARD
linear kernel, so its linear part has one variance.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from harness import peak_bytes, peer, print_table, run, timed
from scipy.linalg import lapack
from scipy.stats import gmean, norm
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from skgenenet import LinearSEGaussianProcessRegressor
from skgenenet.gp.likelihood import Likelihood

LIKELIHOOD_SIZES = [(25, 3), (100, 10), (300, 100), (1000, 3), (1000, 20), (1000, 100), (2000, 100)]
FIT_SIZES = [(25, 3), (50, 5), (100, 10), (200, 30), (300, 100), (500, 20), (1000, 10), (2000, 3)]


def synthetic(n, d, seed=0):
    """Two inputs interact, the next two (of five or more) act alone, and the rest are unused."""
    rng = np.random.default_rng([seed, n, d])
    X = rng.normal(size=(n + 1000, d))
    y = np.sin(X[:, 0]) + 0.5 * X[:, 0] * X[:, 1] + 0.1 * rng.normal(size=len(X))
    if d >= 5:
        y += 0.5 * X[:, 2] + np.tanh(2 * X[:, 3])
    return X[:n], y[:n], X[n:], y[n:]


def published(data, name, split=0):
    table = pd.read_csv(data / "regression" / f"{name}.tsv", sep="\t").to_numpy()
    rows = (data / "regression" / f"{name}_test_rows.txt").read_text().splitlines()[split]
    test = np.isin(np.arange(len(table)), np.array(rows.split(), dtype=int))
    return table[~test, :-1], table[~test, -1], table[test, :-1], table[test, -1]


def long_scales(X):
    return np.full(X.shape[1], np.sqrt(X.shape[1]))


def fit_ours(X, y):
    gp = LinearSEGaussianProcessRegressor().fit(X, y)
    return lambda X_new: gp.predict(X_new, return_std=True)


def fit_sklearn(X, y):
    kernel = (
        kernels.ConstantKernel() * kernels.DotProduct()
        + kernels.ConstantKernel() * kernels.RBF(long_scales(X))
        + kernels.WhiteKernel()
    )
    gp = GaussianProcessRegressor(kernel).fit(X, y)
    return lambda X_new: gp.predict(X_new, return_std=True)


def fit_gpy(X, y, n_inducing=None):
    import GPy

    d = X.shape[1]
    smooth = GPy.kern.RBF(d, lengthscale=long_scales(X), ARD=True)
    kernel = GPy.kern.Bias(d) + GPy.kern.Linear(d, ARD=True) + smooth
    if n_inducing:
        gp = GPy.models.SparseGPRegression(X, y[:, None], kernel, Z=X[:n_inducing].copy())
    else:
        gp = GPy.models.GPRegression(X, y[:, None], kernel)
    gp.optimize()

    def predict(X_new):
        mean, variance = gp.predict(X_new)
        return mean[:, 0], np.sqrt(variance[:, 0])

    return predict


def fit_gpytorch(X, y, n_inducing=None):
    import gpytorch
    import torch

    torch.set_num_threads(1)
    d, X, y = X.shape[1], torch.tensor(X), torch.tensor(y)

    class Model(gpytorch.models.ExactGP):
        def __init__(self):
            super().__init__(X, y, gpytorch.likelihoods.GaussianLikelihood())
            k = gpytorch.kernels
            self.mean = gpytorch.means.ConstantMean()
            # Unbounded, a linear variance underflows to 0 and its gradient becomes NaN.
            positive = gpytorch.constraints.GreaterThan(1e-10)
            linear = k.LinearKernel(ard_num_dims=d, variance_constraint=positive)
            smooth = k.RBFKernel(ard_num_dims=d).initialize(lengthscale=np.sqrt(d).item())
            self.kernel = linear + k.ScaleKernel(smooth)
            if n_inducing:
                points = X[:n_inducing].clone()
                self.kernel = k.InducingPointKernel(self.kernel, points, self.likelihood)

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    gp = Model().double()
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(gp.likelihood, gp)
    optimizer = torch.optim.LBFGS(gp.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        value = -evidence(gp(X), y)
        value.backward()
        return value

    # L-BFGS needs the exact likelihood, not the stochastic one that is the default past 800 rows.
    with gpytorch.settings.max_cholesky_size(10**6):
        optimizer.step(loss)

    def predict(X_new):
        with torch.no_grad(), gpytorch.settings.max_cholesky_size(10**6):
            result = gp.likelihood(gp.eval()(torch.tensor(X_new)))
            return result.mean.numpy(), result.stddev.numpy()

    return predict


def measure(fit, X, y, X_test, y_test):
    """Return the seconds of a fit, its test RMSE and its mean test log density."""
    offset, scale = 0.0, 1.0
    if fit is not fit_ours:
        X, X_test = ((rows - X.mean(axis=0)) / X.std(axis=0) for rows in (X, X_test))
        offset, scale = y.mean(), y.std()
    with warnings.catch_warnings(action="ignore"):
        try:
            seconds, predict = timed(lambda: fit(X, (y - offset) / scale), budget=1.0)
        except (RuntimeError, np.linalg.LinAlgError) as error:
            if fit is fit_ours:
                raise
            return np.inf, type(error).__name__, "failed"
        mean, std = predict(X_test)
    errors = y_test - offset - scale * mean
    return seconds, np.sqrt(np.mean(errors**2)), norm.logpdf(errors, scale=scale * std).mean()


def likelihood_row(n, d):
    X, y, _, _ = synthetic(n, d)
    values = np.concatenate([[1.0, 1.0, 0.1], np.full(2 * d, 1 / d)])
    likelihood = Likelihood(X, y)
    K = np.asfortranarray(X @ X.T + np.eye(n))
    copies = [K.copy(order="F") for _ in range(7)]

    def floor():
        factor = lapack.dpotrf(copies.pop(), lower=1, clean=0, overwrite_a=1)[0]
        lapack.dpotri(factor, lower=1, overwrite_c=1)

    def evaluate(likelihood):
        return likelihood.value(values), likelihood.gradient()

    ours, least = timed(lambda: evaluate(likelihood), 7)[0], timed(floor, 7)[0]
    peak = peak_bytes(lambda: evaluate(Likelihood(X, y)))
    return n, d, 1e3 * ours, 1e3 * least, ours / least, peak / K.nbytes


def arm(n):
    """The reach of an arm with ten joints: every input matters, and all interact."""
    rng = np.random.default_rng(1)
    X = rng.uniform(size=(n + 2000, 10))
    angles = np.cumsum(2.5 * (X - 0.5), axis=1)
    y = rng.normal(np.hypot(np.cos(angles).sum(1) - 1, np.sin(angles).sum(1) - 2), 0.1)
    return X[:n], y[:n], X[n:], y[n:]


def sparse_rows(peers):
    """The peers start from so many of the rows as inducing points, and optimise those too."""
    for label, case, n_points in [
        ("synthetic, 10,000 x 10", synthetic(10_000, 10), 100),
        ("arm, 10,000 x 10", arm(10_000), 300),
        ("synthetic, 100,000 x 10", synthetic(100_000, 10), None),
        ("arm, 100,000 x 10", arm(100_000), None),
    ]:
        ours, *quality = measure(fit_ours, *case)
        yield label, "skgenenet", ours, 1.0, *quality
        for name, fit in peers.items() if n_points else []:
            seconds, *quality = measure(partial(fit, n_inducing=n_points), *case)
            yield label, f"{name}, {n_points} points", seconds, seconds / ours, *quality


def main(data):
    """Time the GP's likelihood and its whole fit."""
    header = ["N", "d", "ms", "dpotrf + dpotri, ms", "Ratio", "Peak memory, N x N arrays"]
    print_table("GP likelihood + gradient", header, (likelihood_row(*s) for s in LIKELIHOOD_SIZES))

    fits = {"skgenenet": fit_ours, "scikit-learn": fit_sklearn}
    for name, module, fit in [("GPy", "GPy", fit_gpy), ("GPyTorch", "gpytorch", fit_gpytorch)]:
        if peer(module):
            fits[name] = fit
    for fit in fits.values():  # The first call of some libraries imports much more.
        measure(fit, *synthetic(25, 3))
    cases = {f"synthetic, {n} x {d}": synthetic(n, d) for n, d in FIT_SIZES}
    if data:
        cases |= {name: published(data, name) for name in ("yacht", "energy", "concrete")}
    speedups = []

    def rows():
        for label, case in cases.items():
            results = [measure(fit, *case) for fit in fits.values()]
            ours, *others = (seconds for seconds, _, _ in results)
            speedups.append(min(others) / ours)
            for name, (seconds, rmse, density) in zip(fits, results, strict=True):
                yield label, name, seconds, seconds / ours, rmse, density

    header = ["Data", "Library", "Seconds", "Times ours", "Test RMSE", "Test log density"]
    print_table("GP fit", header, rows())
    print(
        f"\nAgainst the fastest peer of each case: {gmean(speedups):.1f} times faster "
        f"(geometric mean), {min(speedups):.1f} times at least."
    )
    peers = {name: fits[name] for name in ("GPy", "GPyTorch") if name in fits}
    print_table("GP fit with inducing points", header, sparse_rows(peers))


if __name__ == "__main__":
    run(main)

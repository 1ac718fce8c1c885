"""The exact moments against the exponentials that they cannot avoid, and against Monte Carlo."""

import numpy as np
from harness import peak_bytes, print_table, run, timed

from skgenenet import LinearSEGaussianProcessRegressor, UncertainInputGPPredictor
from skgenenet.kernels import LinearSEKernel

N_DRAWS = 4000


def make_case(n_rows, n_inputs, n_outputs):
    """GPs with different parameters and nothing pruned, which is the most work."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_inputs))
    Y = np.sin(X @ rng.normal(size=(n_inputs, n_outputs)) / n_inputs**0.5)
    kernels = [
        LinearSEKernel(linear=0.1, nonlinear=rng.uniform(0.5, 2, n_inputs) / n_inputs, noise=0.01)
        for _ in range(n_outputs)
    ]
    gps = [LinearSEGaussianProcessRegressor(kernel, optimizer=None) for kernel in kernels]
    S = 0.2 * np.cov(rng.normal(size=(n_inputs, 3 * n_inputs)))
    return UncertainInputGPPredictor(gps).fit(X, Y), rng.normal(size=n_inputs) / 2, S


def monte_carlo(model, u, S, rng):
    means, stds = model.predict(rng.multivariate_normal(u, S, N_DRAWS), return_std=True)
    return np.cov(means.T) + np.diag((stds**2).mean(axis=0))


def row(n_rows, n_inputs, n_outputs):
    model, u, S = make_case(n_rows, n_inputs, n_outputs)
    seconds, moments = timed(lambda: model.predict_moments(u, S), repeats=30)
    exponents = -np.random.default_rng(0).uniform(0, 5, (n_rows, n_rows))
    out, n_pairs = np.empty_like(exponents), n_outputs * (n_outputs + 1) // 2
    floor, _ = timed(lambda: [np.exp(exponents, out=out) for _ in range(n_pairs)], repeats=30)
    rng = np.random.default_rng(1)
    trials = [timed(lambda: monte_carlo(model, u, S, rng), repeats=1) for _ in range(5)]
    squared = np.mean([((cov - moments.cov) ** 2).sum() for _, cov in trials])
    # The squared error falls as one over the number of draws.
    scale = squared / (moments.cov**2).sum() / 0.01**2
    sampling = scale * min(seconds for seconds, _ in trials)
    memory = peak_bytes(lambda: model.predict_moments(u, S)) / 1e6
    timings = 1e3 * seconds, seconds / floor, int(scale * N_DRAWS), sampling / seconds
    return n_rows, n_inputs, n_outputs, *timings, memory


def main(data=None):
    """Time the moments at one uncertain input."""
    print_table(
        "Exact moments at one input; Monte Carlo to 1% error in the output covariance",
        ["N", "Inputs", "Outputs", "ms", "x the exp calls", "Draws", "Monte Carlo / exact", "MB"],
        (row(*size) for size in [(200, 10, 10), (50, 3, 3), (200, 100, 10), (2000, 10, 3)]),
    )


if __name__ == "__main__":
    run(main)

"""Maximum likelihood for probabilistic PCA with gaps, by exact, accelerated EM."""

from collections import deque
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.latent import stacks
from skgenenet.latent.dimension import Choice, choose, most_components
from skgenenet.latent.factor_model import (
    FactorModel,
    check_size_with_gaps,
    draw_gaps,
    precision_roots,
    zero_gaps,
)
from skgenenet.latent.spectrum import (
    DENSE_SIZE,
    RESOLUTION,
    Axes,
    Scatter,
    check_variance,
    leading_axes,
)

MEMORY = 8
FIRST_TRIAL, TRIAL_STEPS, TRIAL_TOL = 8, 50, 1e-4


class Observed:
    """A table's observed values, centred, with 0 in the gaps. `names` label the columns."""

    def __init__(self, X: Floats, names: Sequence[Hashable]) -> None:
        self.mask = np.equal(X, X, out=np.empty(X.shape))
        ones = np.ones(len(X))
        self.counts = ones @ self.mask
        if not self.counts.all():
            empty = [repr(names[k]) for k in np.flatnonzero(self.counts == 0)]
            more = f" and {len(empty) - 5} more" if len(empty) > 5 else ""
            raise ValueError(f"No value in column {', '.join(empty[:5])}{more}: drop such columns.")
        self.values = zero_gaps(X, self.mask)
        with np.errstate(over="ignore", invalid="ignore"):
            self.centre = ones @ self.values / self.counts
            self.values -= self.centre
            self.values *= self.mask
            flat = self.values.ravel(order="K")
            self.sum_of_squares = float(flat @ flat)
        self.size = float(self.counts.sum())
        self.variance = check_variance(self.sum_of_squares / self.size, self.centre)


class Step(NamedTuple):
    """The outcome of an EM step. Likelihoods are logs, per observed value."""

    model: FactorModel
    likelihood_before: float
    least_gain: float
    missing_information: float


class Fit(NamedTuple):
    """A fitted model, and the log likelihood per observed value at the start of each step."""

    model: FactorModel
    likelihoods: list[float]
    converged: bool


def start(data: Observed, q: int) -> FactorModel:
    """Guess the model from a covariance that ignores the gaps."""
    check_size_with_gaps(q, len(data.centre))
    n, d = data.values.shape
    axes = None
    if d <= min(n, DENSE_SIZE):
        mask = data.mask.astype(np.float32)  # Counts need few digits.
        axes = leading_axes(data.values.T @ data.values / np.maximum(mask.T @ mask, 1), q)
    if axes is None or not axes.variances.all():
        axes = Scatter(data.values * np.sqrt(n / data.counts)).axes(q)
    # EM never revives a factor or a noise that starts at 0.
    weakest = max(axes.variances[-1], RESOLUTION * data.variance)
    noise = np.clip(FactorModel.from_axes(axes, data.centre).noise, weakest / 1000, weakest)
    lengths = np.sqrt(np.maximum(axes.variances - noise, noise / 10))
    return FactorModel(axes.directions * lengths[:, None], data.centre, float(noise))


def step(data: Observed, model: FactorModel) -> Step:
    """Take one step of parameter-expanded EM, which cannot lower the likelihood.

    Only z is hidden: a gap is left out of the likelihood, not filled in. The mean is the loading of
    a last factor that is always 1, so each column's update is one regression on (z, 1).
    """
    q, d = model.factors.shape
    n, inner = len(data.values), stacks.packed_size(q)
    weights = np.vstack([model.factors, model.mean - data.centre])
    pairs = stacks.outer_products(weights / np.sqrt(model.noise))
    scaled = weights / model.noise

    moments, products = np.zeros_like(pairs), np.zeros_like(weights)
    all_moments, all_covariances = np.zeros(len(pairs)), np.zeros(inner)
    deviance = data.sum_of_squares / model.noise
    for rows in stacks.blocks(n, q + 1, d):
        mask, values = data.mask[rows], data.values[rows]
        grams, projections = pairs @ mask.T, scaled @ values.T
        roots = precision_roots(grams, q)
        centred = projections[:q] - grams[inner:-1]
        z = np.ones_like(projections)
        z[:q] = stacks.solve(roots, centred)
        deviance += grams[-1].sum() - 2 * projections[q].sum() - np.vdot(centred, z[:q])
        deviance += stacks.log_determinants(roots).sum()
        covariances, second = stacks.inverses(roots), stacks.outer_products(z)
        second[:inner] += covariances
        moments += second @ mask
        products += z @ values
        all_moments += second.sum(axis=1)
        all_covariances += covariances.sum(axis=1)

    weights = _regress(moments, products)
    squares = data.sum_of_squares - np.vdot(weights, products)
    noise = max(squares / data.size, RESOLUTION * data.variance)

    # The expansion: fit z's own mean and covariance too, then fold them into the model. Without it
    # the factors' lengths converge the more slowly the cleaner the data are.
    joint = all_moments[stacks.packed_positions(q + 1)] / n
    shift = joint[q, :q]
    spreads, turn = np.linalg.eigh(joint[:q, :q] - np.outer(shift, shift))
    spreads = np.maximum(spreads, RESOLUTION)
    factors = (turn * np.sqrt(spreads)) @ turn.T @ weights[:q]
    updated = FactorModel(factors, data.centre + weights[q] + shift @ weights[:q], float(noise))

    old_squares = (
        data.sum_of_squares / model.noise
        - 2 * np.vdot(scaled, products)
        + stacks.multiplicities(q + 1) @ np.einsum("pd,pd->p", pairs, moments)
    )
    gain = old_squares - squares / noise + data.size * np.log(model.noise / noise)
    gain += n * (np.sum(spreads - 1 - np.log(spreads)) + shift @ shift)
    return Step(
        updated,
        likelihood_before=-0.5 * (deviance / data.size + np.log(2 * np.pi * model.noise)),
        least_gain=0.5 * gain / data.size,
        missing_information=np.linalg.eigvalsh(all_covariances[stacks.packed_positions(q)])[-1] / n,
    )


def maximise(data: Observed, model: FactorModel, max_iter: int, tol: float) -> Fit:
    """Iterate until the next step is expected to gain less than `tol` per observed value.

    Steps are extrapolated by Anderson's method. An extrapolation that turns out worse than the
    plain step was sure to be is dropped, so the likelihood never falls.
    """
    history: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
    last = step(data, model)
    likelihoods, rate = [last.likelihood_before], 1.0
    while last.least_gain * rate >= tol:
        if len(likelihoods) >= max_iter:
            return Fit(last.model, likelihoods, converged=False)
        history.append((_pack(data, model), _pack(data, last.model)))
        model = _unpack(data, _extrapolate(history)) if len(history) > 1 else last.model
        new = step(data, model)
        if len(history) > 1 and not new.likelihood_before >= likelihoods[-1] + last.least_gain:
            history.clear()
            model = last.model
            new = step(data, model)
        if new.likelihood_before <= likelihoods[-1]:  # All that is left is rounding error.
            break
        # EM's gains shrink no faster than the share of z's variance that the data leave open.
        rate = min(max(new.least_gain / last.least_gain, new.missing_information), 1.0)
        last = new
        likelihoods.append(last.likelihood_before)
    return Fit(last.model, likelihoods, converged=True)


def choose_with_gaps(X: Floats, data: Observed, rule: float | str) -> Choice:
    """Read the number of components from the table as a large enough trial model completes it.

    Gaps are filled with draws, since means would make the data look cleaner than they are. Draws
    echo the model that made them, so the observed values alone say how many factors are real.
    """
    largest = _largest_trial(data)
    q = min(FIRST_TRIAL, largest)
    while True:
        trial = maximise(data, start(data, q), TRIAL_STEPS, TRIAL_TOL).model
        model = _best_truncation(data, trial)
        supported = len(model.factors)
        too_small = supported == q < largest
        # A fixed seed: the choice must not change from run to run.
        eigenvalues = Scatter(draw_gaps(model, X, np.random.default_rng(0))).eigenvalues()
        choice = choose(rule, eigenvalues, X.shape, None if too_small else supported)
        if not too_small or choice.n_components < q:
            return choice
        q = min(2 * q, largest)


def _largest_trial(data: Observed) -> int:
    """Return the most factors that leave twice as many spare values as they have parameters.

    With too few to spare, a model fits them exactly and its likelihood has no bound.
    """
    d, per_row = len(data.centre), data.mask.sum(axis=1)
    q, most = 2, most_components(*data.mask.shape)
    while q <= most and np.maximum(per_row - q, 0).sum() >= 2 * (q * (d - q) + d):
        q += 1
    return q - 1


def _best_truncation(data: Observed, model: FactorModel) -> FactorModel:
    """Keep as many leading factors as the Bayesian information criterion supports."""
    d, (directions, variances, total) = len(data.centre), model.axes()

    def truncated(q: int) -> FactorModel:
        return FactorModel.from_axes(Axes(directions[:q], variances[:q], total), model.mean)

    def criterion(q: int) -> float:
        # A first step refits the smaller model; the second one reports its likelihood.
        likelihood = step(data, step(data, truncated(q)).model).likelihood_before
        return data.size * likelihood - (d * q - q * (q - 1) / 2) * np.log(data.size / d) / 2

    q = len(variances)
    best = criterion(q)
    while q > 1 and (smaller := criterion(q - 1)) >= best:
        q, best = q - 1, smaller
    return truncated(q)


def _regress(moments: Floats, products: Floats) -> Floats:
    """Solve each column's normal equations."""
    size, d = products.shape
    diagonal = stacks.packed_positions(size).diagonal()
    weights = np.empty_like(products)
    for columns in stacks.blocks(d, size, 1):
        block = moments[:, columns]
        roots = stacks.inverse_roots(block, size, RESOLUTION * block[diagonal].max(axis=0))
        weights[:, columns] = stacks.solve(roots, products[:, columns])
    return weights


def _extrapolate(history: deque[tuple[Floats, Floats]]) -> Floats:
    """Combine the last steps' results so that their moves cancel as far as possible."""
    before, after = (np.array(points) for points in zip(*history, strict=True))
    moves = after - before
    changes = np.diff(moves, axis=0)
    mix = np.linalg.lstsq(changes @ changes.T, changes @ moves[-1], rcond=1e-12)[0]
    return after[-1] - mix @ np.diff(after, axis=0)


def _pack(data: Observed, model: FactorModel) -> Floats:
    """Flatten a model into a vector that does not depend on the data's unit."""
    parts = [model.factors.ravel(), model.mean - data.centre, [np.sqrt(model.noise)]]
    return np.concatenate(parts) / np.sqrt(data.variance)


def _unpack(data: Observed, vector: Floats) -> FactorModel:
    weights = vector[:-1].reshape(-1, len(data.centre)) * np.sqrt(data.variance)
    noise = max(vector[-1] ** 2, RESOLUTION) * data.variance
    return FactorModel(weights[:-1], data.centre + weights[-1], float(noise))

"""Maximum likelihood for probabilistic PCA with gaps, by exact, accelerated EM."""

from collections import deque
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.base.messages import listing
from skgenenet.latent import stacks
from skgenenet.latent.factor_model import (
    FactorModel,
    check_size_with_gaps,
    precision_roots,
    zero_gaps,
)
from skgenenet.latent.spectrum import (
    DENSE_WIDTH,
    RESOLUTION,
    Scatter,
    check_variance,
    leading_axes,
)

MEMORY = 8


class Observed:
    """A table's observed values, centred, with 0 in the gaps. `names` label the columns."""

    def __init__(self, X: Floats, names: Sequence[Hashable]) -> None:
        self.mask = np.equal(X, X, out=np.empty(X.shape))
        ones = np.ones(len(X))
        self.counts = ones @ self.mask
        if not self.counts.all():
            empty = [repr(names[k]) for k in np.flatnonzero(self.counts == 0).tolist()]
            raise ValueError(f"No value in column {listing(empty, 5)}: drop such columns.")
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


class EMResult(NamedTuple):
    """A fitted model, and the log likelihood per observed value at the start of each step."""

    model: FactorModel
    likelihoods: list[float]
    converged: bool


def start(data: Observed, q: int) -> FactorModel:
    """Guess the model from a covariance that ignores the gaps."""
    check_size_with_gaps(q, len(data.centre))
    n, d = data.values.shape
    axes = None
    if d <= min(n, DENSE_WIDTH):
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


def maximise(data: Observed, model: FactorModel, max_iter: int, tol: float) -> EMResult:
    """Iterate until the next step is expected to gain less than `tol` per observed value.

    Steps are extrapolated by Anderson's method. An extrapolation that turns out worse than the
    plain step was sure to be is dropped, so the likelihood never falls.
    """
    history: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
    last = step(data, model)
    likelihoods, rate = [last.likelihood_before], 1.0
    while last.least_gain * rate >= tol:
        if len(likelihoods) >= max_iter:
            return EMResult(last.model, likelihoods, converged=False)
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
    return EMResult(last.model, likelihoods, converged=True)


def _regress(moments: Floats, products: Floats) -> Floats:
    """Solve each column's normal equations."""
    size, d = products.shape
    weights = np.empty_like(products)
    for columns in stacks.blocks(d, size, 1):
        roots = stacks.inverse_roots(moments[:, columns], size)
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
    vector = np.r_[model.factors.ravel(), model.mean - data.centre, np.sqrt(model.noise)]
    return vector / np.sqrt(data.variance)


def _unpack(data: Observed, vector: Floats) -> FactorModel:
    weights = vector[:-1].reshape(-1, len(data.centre)) * np.sqrt(data.variance)
    noise = max(vector[-1] ** 2, RESOLUTION) * data.variance
    return FactorModel(weights[:-1], data.centre + weights[-1], float(noise))

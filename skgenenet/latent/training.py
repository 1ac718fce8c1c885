"""The autoencoder's start from PCA, and its two optimisers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from skgenenet.arrays import Floats
from skgenenet.latent.perceptron import (
    Layer,
    loss_and_gradient,
    pack,
    squared_errors,
    unpack,
)
from skgenenet.latent.spectrum import RESOLUTION, Axes

# Spreads of the PCA scores inside the start: small where a tanh should just pass them on.
LINEAR_SPREAD, CODE_SPREAD, LINEAR_PEAK = 0.2, 0.5, 0.2
RIDGE = 1e-3
OUTPUT_DECAY = 0.01

BATCH_SIZE = 128
STEPS, MIN_EPOCHS, MAX_EPOCHS = 2500, 30, 500
WARM_UP = 50
FULL_RATE_INPUTS = 64
MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.99


@dataclass
class Progress:
    """The loss after each iteration and the weights to keep: the last, or the best validated."""

    sizes: Sequence[int]
    validation: Floats | None
    patience: int
    losses: list[float] = field(default_factory=list)
    validation_errors: list[float] = field(default_factory=list)
    kept: Floats = field(default_factory=lambda: np.empty(0))

    def record(self, vector: Floats, loss: float) -> bool:
        """Note an iteration's result, and return whether to go on."""
        self.losses.append(float(loss))
        waited = 0
        if self.validation is not None:
            errors = self.validation_errors
            errors.append(float(squared_errors(unpack(vector, self.sizes), self.validation).mean()))
            waited = len(errors) - 1 - int(np.nanargmin(errors))
        if not waited:
            self.kept = vector.copy()
        return waited < self.patience


def pca_start(X: Floats, axes: Axes, sizes: Sequence[int], rng: np.random.Generator) -> Floats:
    """Return a network that reconstructs the centred, unit-scale X about as PCA does.

    In each layer the first units carry the principal scores. Any others are random features, which
    the next layer's least-squares fit is free to use.
    """
    q, deep = len(axes.variances), len(sizes) > 3
    reader = axes.directions.T / np.sqrt(np.maximum(axes.variances, 1e6 * RESOLUTION))
    scores = X @ reader
    carry, inputs, layers = Layer(reader, np.zeros(q)), X, []
    for depth, width in enumerate(sizes[1:-1], start=1):
        if deep:
            spread = CODE_SPREAD if 2 * depth + 1 == len(sizes) else LINEAR_SPREAD
        else:
            spread = LINEAR_PEAK / np.maximum(np.abs(scores).max(axis=0), 1)
        mix = rng.normal(scale=0.5 / np.sqrt(q), size=(q, width - q))
        extra = rng.normal(size=(inputs.shape[1], width - q)) / np.linalg.norm(inputs.std(axis=0))
        weights = np.c_[carry.weights * spread, carry.weights @ mix + extra]
        layers.append(Layer(weights, np.r_[carry.bias * spread, rng.normal(0, 0.5, width - q)]))
        inputs = np.tanh(inputs @ weights + layers[-1].bias)
        wanted = X if depth == len(sizes) - 2 else scores
        carry = _least_squares(inputs, wanted, RIDGE if deep else RESOLUTION)
    return pack([*layers, carry])


def decay_rates(sizes: Sequence[int], strength: float) -> Floats:
    """Return each parameter's weight decay.

    It grows with a unit's number of inputs, and so limits how far each tanh is driven. It nearly
    spares the output layer: strong decay therefore tends to PCA before it tends to the mean.
    """
    rates = [*sizes[:-2], OUTPUT_DECAY]
    return strength * _per_layer(sizes, rates, bias=0.0)


def lbfgs(
    vector: Floats, X: Floats, decay: Floats, progress: Progress, max_iter: int, tol: float
) -> bool:
    """Minimise the loss on all rows at once; return whether it stopped before `max_iter`."""

    def after_iteration(intermediate_result: OptimizeResult) -> None:
        if not progress.record(intermediate_result.x, intermediate_result.fun):
            raise StopIteration

    args = (progress.sizes, X, decay)
    progress.record(vector, loss_and_gradient(vector, *args)[0])
    options = {"maxiter": max_iter, "ftol": tol, "gtol": 0.0}
    result = minimize(
        loss_and_gradient,
        vector,
        args,
        "L-BFGS-B",
        jac=True,
        callback=after_iteration,
        options=options,
    )
    return result.status != 1


def adam(
    vector: Floats,
    X: Floats,
    decay: Floats,
    progress: Progress,
    epochs: int | None,
    learning_rate: float,
    rng: np.random.Generator,
) -> None:
    """Minimise the loss in batches, with a step that falls to 0 by the last epoch.

    Single precision is twice as fast, and its error is far below the batches' noise.
    """
    sizes, start = progress.sizes, vector
    start_loss = loss_and_gradient(start, sizes, X, decay)[0]
    progress.record(start, start_loss)
    # Adam moves all of a unit's weights at once, so a unit with many inputs needs shorter steps.
    rates = _per_layer(sizes, [min(1, FULL_RATE_INPUTS / size) for size in sizes[:-1]], bias=1.0)
    vector, rows, decay32, rates = (a.astype(np.float32) for a in (start, X, decay, rates))
    n_batches = min(max(len(X) // BATCH_SIZE, 4), len(X))
    epochs = epochs or int(np.clip(STEPS // n_batches, MIN_EPOCHS, MAX_EPOCHS))
    mean, squares, t = np.zeros_like(vector), np.zeros_like(vector), 0
    for _ in range(epochs):
        total = 0.0
        for batch in np.array_split(rng.permutation(len(X)), n_batches):
            loss, gradient = loss_and_gradient(vector, sizes, rows[batch], decay32)
            total, t = total + loss * len(batch), t + 1
            mean += (1 - MOMENTUM) * (gradient - mean)
            squares += (1 - SQUARES_MOMENTUM) * (gradient * gradient - squares)
            # The warm-up stands in for the first moment's bias correction.
            schedule = min(t / WARM_UP, 1) * (1 - (t - 1) / (epochs * n_batches))
            length = float(learning_rate * schedule * (1 - SQUARES_MOMENTUM**t) ** 0.5)
            vector -= length * rates * mean / (np.sqrt(squares) + 1e-9)
        if not progress.record(vector, total / len(X)):
            break
    progress.kept = progress.kept.astype(float)
    if progress.validation is None:
        end_loss = loss_and_gradient(progress.kept, sizes, X, decay)[0]
        if not end_loss <= start_loss:  # PCA was already as good as it gets.
            progress.kept = start


def _per_layer(sizes: Sequence[int], values: Sequence[float], bias: float) -> Floats:
    """Return a packed vector with one value for each layer's weights, and one for all biases."""
    shapes = zip(pairwise(sizes), values, strict=True)
    return pack([Layer(np.full(shape, value), np.full(shape[1], bias)) for shape, value in shapes])


def _least_squares(inputs: Floats, targets: Floats, ridge: float) -> Layer:
    mean = inputs.mean(axis=0)
    centred = inputs - mean
    gram = centred.T @ centred + ridge * len(inputs) * np.eye(len(mean))
    weights = np.linalg.solve(gram, centred.T @ targets)
    return Layer(weights, targets.mean(axis=0) - mean @ weights)

"""A perceptron with tanh layers and a linear output that is trained to reproduce its input."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats

BLOCK_FLOATS = 2**16
MIN_BLOCK, MAX_BLOCK = 256, 2048


class Layer(NamedTuple):
    """The affine map x -> x @ weights + bias."""

    weights: Floats
    bias: Floats


def pack(layers: Sequence[Layer]) -> Floats:
    """Flatten layers into one vector: all the weights, then all the biases."""
    return np.concatenate([part.ravel() for parts in zip(*layers, strict=True) for part in parts])


def unpack(vector: Floats, sizes: Sequence[int]) -> list[Layer]:
    """Return the layers with `sizes` units, as views of a packed vector."""
    layers, weight, bias = [], 0, len(vector) - sum(sizes[1:])
    for inputs, outputs in pairwise(sizes):
        weights = vector[weight : weight + inputs * outputs].reshape(inputs, outputs)
        layers.append(Layer(weights, vector[bias : bias + outputs]))
        weight, bias = weight + weights.size, bias + outputs
    return layers


def outputs(layers: Sequence[Layer], X: Floats, *, linear_output: bool) -> Floats:
    """Return the last layer's output."""
    parts = [_activations(layers, rows, linear_output)[-1] for rows in _row_blocks(X)]
    return np.concatenate(parts)


def squared_errors(layers: Sequence[Layer], X: Floats) -> Floats:
    """Return each row's mean squared reconstruction error."""
    misses = (_activations(layers, rows, linear_output=True)[-1] - rows for rows in _row_blocks(X))
    return np.concatenate([np.einsum("nd,nd->n", miss, miss) for miss in misses]) / X.shape[1]


def loss_and_gradient(
    vector: Floats, sizes: Sequence[int], X: Floats, decay: Floats
) -> tuple[float, Floats]:
    """Return the mean squared error plus the sum of decay * vector**2, and its gradient."""
    layers, gradient, squares = unpack(vector, sizes), np.zeros_like(vector), 0.0
    slopes = unpack(gradient, sizes)
    for rows in _row_blocks(X):
        *inputs, delta = _activations(layers, rows, linear_output=True)
        delta -= rows
        squares += float(np.vdot(delta, delta))
        ones = np.ones(len(rows), X.dtype)
        for k in reversed(range(len(layers))):
            slopes[k].weights[...] += inputs[k].T @ delta
            slopes[k].bias[...] += ones @ delta
            if k:
                delta = delta @ layers[k].weights.T
                np.square(inputs[k], out=inputs[k])
                delta *= np.subtract(1, inputs[k], out=inputs[k])
    gradient *= 2 / X.size
    pull = decay * vector
    gradient += 2 * pull
    return squares / X.size + float(pull @ vector), gradient


def _activations(layers: Sequence[Layer], X: Floats, linear_output: bool) -> list[Floats]:
    """Return the input and each layer's output."""
    values = [X]
    for k, (weights, bias) in enumerate(layers, start=1):
        value = values[-1] @ weights
        value += bias
        values.append(value if linear_output and k == len(layers) else np.tanh(value, out=value))
    return values


def _row_blocks(X: Floats) -> list[Floats]:
    """Cut rows into pieces whose activations stay in cache."""
    size = min(max(BLOCK_FLOATS // X.shape[1], MIN_BLOCK), MAX_BLOCK)
    return [X[start : start + size] for start in range(0, len(X), size)]

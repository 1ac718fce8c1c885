"""Algebra on stacks of small symmetric matrices.

Each matrix is packed as its lower triangle, row after row, and the stack runs along the *last*
axis. Every step is then one long vector operation, several times faster than a LAPACK call for
each matrix.
"""

from collections.abc import Iterator

import numpy as np

from skgenenet.arrays import Floats, Ints

CACHE_FLOATS = 2**18
MIN_BLOCK = 128
SMALLEST_PIVOT = 1e-14


def blocks(length: int, size: int, width: int) -> Iterator[slice]:
    """Cut `length` items, each a matrix of `size` rows and `width` numbers, into cached pieces."""
    count = -(-length // max(MIN_BLOCK, CACHE_FLOATS // max(size**2, width)))
    return (slice(k * length // count, (k + 1) * length // count) for k in range(count))


def packed_size(size: int) -> int:
    """Return the number of entries in the lower triangle of a matrix with `size` rows."""
    return size * (size + 1) // 2


def packed_positions(size: int) -> Ints:
    """Return the index that unpacks a triangle into the whole matrix."""
    k = np.arange(size)
    row, column = np.maximum.outer(k, k), np.minimum.outer(k, k)
    return row * (row + 1) // 2 + column


def multiplicities(size: int) -> Floats:
    """Return how often each packed entry occurs in the whole matrix."""
    return np.bincount(packed_positions(size).ravel()).astype(float)


def outer_products(vectors: Floats) -> Floats:
    """Return the packed v v' of each column v."""
    packed = np.empty((packed_size(len(vectors)), vectors.shape[1]))
    for j, entry in enumerate(vectors):
        np.multiply(vectors[: j + 1], entry, out=packed[_row(j)])
    return packed


def inverse_roots(packed: Floats, size: int) -> Floats:
    """Return the lower triangular R with R'R = A^-1 for each packed A, as (size, size, stack).

    R is the inverse of the Cholesky factor, grown a row at a time. Each A must be positive
    definite; a pivot that is lost to rounding is raised to the size of that rounding.
    """
    roots = np.zeros((size, size, packed.shape[1]))
    for j in range(size):
        row, done = packed[_row(j)], roots[:j, :j]
        cholesky = np.einsum("abn,bn->an", done, row[:j])
        pivot = row[j] - np.einsum("an,an->n", cholesky, cholesky)
        roots[j, j] = 1 / np.sqrt(np.maximum(np.abs(pivot), SMALLEST_PIVOT * row[j]))
        cholesky *= -roots[j, j]
        np.einsum("abn,an->bn", done, cholesky, out=roots[j, :j])
    return roots


def solve(roots: Floats, vectors: Floats) -> Floats:
    """Return A^-1 v for each matrix and each column v."""
    return np.einsum("abn,an->bn", roots, np.einsum("abn,bn->an", roots, vectors))


def inverses(roots: Floats) -> Floats:
    """Return each A^-1, packed."""
    packed = np.empty((packed_size(len(roots)), roots.shape[2]))
    for j in range(len(roots)):
        np.einsum("an,abn->bn", roots[j:, j], roots[j:, : j + 1], out=packed[_row(j)])
    return packed


def log_determinants(roots: Floats) -> Floats:
    """Return each log |A|."""
    return -2 * np.log(np.einsum("aan->an", roots)).sum(axis=0)


def _row(j: int) -> slice:
    return slice(packed_size(j), packed_size(j + 1))

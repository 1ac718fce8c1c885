"""Gaussian processes in time, for many noisy courses that share a kernel but differ in size.

Course c is N(0, amplitude[c] K), and is seen with noise of covariance variance[c] C. The amplitudes
come from a distribution on a grid, and the kernel's length scale is learnt.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from skgenenet.arrays import Floats

# In sampling steps, since people sample densely where they expect fast change.
LENGTH_SCALES = (0.5, 1.0, 2.0, 4.0, 10.0)
# The share of a course's variance that is independent between times. It lets brief pulses through.
ROUGHNESS = 0.05
N_AMPLITUDES, MAX_AMPLITUDE = 10, 1e3
MAX_TRAINING_COURSES = 2000
N_ITERATIONS = 30


def mixture_weights(likelihood: Floats) -> Floats:
    """Fit a mixture to (observation, component) likelihoods by EM. No weight reaches 0."""
    weights = np.ones(likelihood.shape[1], likelihood.dtype)
    for _ in range(N_ITERATIONS):
        weights = weights * (1 / (likelihood @ weights) @ likelihood) + 0.1
    return weights / weights.sum()


def matern(steps: Floats, length_scale: float) -> Floats:
    """Return the correlation between times: Matérn 3/2, and a little that is rough."""
    distance = np.sqrt(3) * np.abs(steps[:, None] - steps) / length_scale
    return (1 - ROUGHNESS) * (1 + distance) * np.exp(-distance) + ROUGHNESS * np.eye(len(steps))


@dataclass(frozen=True)
class Smoother:
    """The posterior of such courses.

    Attributes
    ----------
    kernel : ndarray of shape (n_times, n_times)
        K. Its diagonal follows the size of the courses at each time.
    noise : ndarray of shape (n_times, n_times)
        C.
    amplitudes : ndarray
        Relative to the mean course's, as it was measured.
    most_are_flat : bool
    """

    kernel: Floats
    noise: Floats
    amplitudes: Floats
    most_are_flat: bool

    @classmethod
    def learn(
        cls, courses: Floats, variance: Floats, noise: Floats, steps: Floats, most_are_flat: bool
    ) -> Smoother:
        """Choose the kernel for (course, time) values by its marginal likelihood.

        If `most_are_flat`, amplitudes reach down to nothing, and their distribution is learnt.
        Otherwise it is log-uniform, so that large courses are hardly shrunk and no band vanishes.
        """
        size = np.sqrt(np.mean(courses**2, axis=0) + 1e-12)
        amplitudes = np.geomspace(0.003 if most_are_flat else 4, MAX_AMPLITUDE, N_AMPLITUDES)
        scales = LENGTH_SCALES if len(steps) > 1 else LENGTH_SCALES[:1]
        options = [
            cls(size * matern(steps, x) * size[:, None], noise, amplitudes, most_are_flat)
            for x in scales
        ]
        some = slice(None, None, len(courses) // MAX_TRAINING_COURSES + 1)
        return max(options, key=lambda x: x._amplitudes(courses[some], variance[some])[1])

    def posterior(self, courses: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the (course, time) mean and variance, averaged over the amplitude."""
        share, first, second = self._amplitudes(courses, variance)[0], 0.0, 0.0
        for amplitude, weight in zip(self.amplitudes, share.T[:, :, None], strict=True):
            mean, spread = self._given(courses, variance, amplitude)
            first, second = first + weight * mean, second + weight * (mean**2 + spread)
        return np.asarray(first), np.maximum(second - first**2, 0)

    def pooled(self, courses: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return what all times say of each one, as one measurement and its variance.

        It is the posterior with the prior at that time divided out, so nothing is shrunk.
        """
        amplitude = (self._amplitudes(courses, variance)[0] @ self.amplitudes)[:, None]
        mean, spread = self._given(courses, variance, amplitude)
        explained = np.maximum(1 - spread / (amplitude * self.kernel.diagonal()), 1e-9)
        return mean / explained, spread / explained

    def weights(self, signal_to_noise: float) -> Floats:
        """Return the linear map from a course of this strength to its posterior mean."""
        kernel = self.kernel * signal_to_noise * np.trace(self.noise) / np.trace(self.kernel)
        return linalg.solve(kernel + self.noise, kernel, assume_a="pos").T

    def _given(
        self, courses: Floats, variance: Floats, amplitude: Floats | float
    ) -> tuple[Floats, Floats]:
        eigenvalues, vectors = linalg.eigh(self.kernel, self.noise)
        back, signal = vectors.T @ self.noise, amplitude * eigenvalues
        kept = signal / (signal + variance[:, None])
        return (courses @ vectors * kept) @ back, (kept * variance[:, None]) @ back**2

    def _amplitudes(self, courses: Floats, variance: Floats) -> tuple[Floats, float]:
        """Return each course's posterior over the grid, and the log marginal likelihood."""
        eigenvalues, vectors = linalg.eigh(self.kernel, self.noise)
        squares, logs = (courses @ vectors) ** 2, np.empty((N_AMPLITUDES, len(courses)))
        for row, amplitude in zip(logs, self.amplitudes, strict=True):
            total = amplitude * eigenvalues + variance[:, None]
            row[:] = (squares / total + np.log(total)) @ np.full(len(eigenvalues), -0.5)
        likelihood = np.exp(logs - (highest := logs.max(axis=0))).T
        joint = likelihood * (mixture_weights(likelihood) if self.most_are_flat else 1)
        marginal = joint.sum(axis=1)
        return joint / marginal[:, None], float((np.log(marginal) + highest).sum())

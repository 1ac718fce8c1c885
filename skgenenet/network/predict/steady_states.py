"""Predictions of samples that are steady states."""

from dataclasses import replace

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.network.predict.interventions import Intervention, Simulator
from skgenenet.study.courses import TimeCourses
from skgenenet.study.perturbations import FREE, INACTIVE


def predict_steady_states(simulator: Simulator, courses: TimeCourses) -> tuple[Floats, Floats]:
    """Return the mean and variance of each steady state, given its inputs and perturbed genes."""
    at, simulator = courses.steady, simulator.for_many(courses.n_steady)
    states = courses.perturbations.states_of(simulator.names)[at]
    levels = np.full(states.shape, -np.inf)
    levels[:, : len(courses.genes)] = courses.filled[at]
    means, variances = np.empty((2, len(states), len(courses.genes)))
    conditions, condition = np.unique(courses.inputs[at], axis=0, return_inverse=True)
    for k, inputs in enumerate(conditions):
        rows = np.flatnonzero(condition == k)
        held = [np.flatnonzero(states[row] != FREE) for row in rows]
        interventions = [
            Intervention(genes, levels[row, genes], states[row, genes] == INACTIVE)
            for row, genes in zip(rows, held, strict=True)
        ]
        outcomes = replace(simulator, inputs=inputs).outcomes(interventions)
        for row, (paths, swing, *_, doubt) in zip(rows, outcomes, strict=True):
            means[row] = paths.mean(axis=(0, 1))
            variances[row] = paths.var(axis=(0, 1)) + swing.mean(axis=(0, 1)) + doubt
    return means, variances

"""Learning from several starts, and keeping the models that predict best."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from skgenenet.gaussian import diagonal
from skgenenet.gp.moments import BreakdownError, overflow_reported
from skgenenet.gp.rollout import roll
from skgenenet.state_space.alternation import Candidate, Run
from skgenenet.state_space.averaging import Member, ModelAverage
from skgenenet.state_space.doubt import Doubt
from skgenenet.state_space.filtering import Filtered, Noise, condition, log_densities, run_filter
from skgenenet.state_space.grid import Grid
from skgenenet.state_space.noise_step import with_baselines
from skgenenet.state_space.starts import Guess, first_model, guess_states

# Linear starts get this many rounds, and then the best goes on.
_HEAT = 8
# A model's weight in the average is exp(_SHARPNESS x its log density per value, one step and far
# ahead). One with less than this share of the best one's weight is dropped.
_SHARPNESS, _LEAST_WEIGHT = 4.0, 0.2
_STEPS_PER_INDUCING_POINT = 4
# The gain in log likelihood, per gene, that drifting baselines must bring.
_DRIFT_EVIDENCE = 1.5
_N_ORIGINS = 16
_MAX_HORIZON = 200


class Learnt(NamedTuple):
    """The models, how the best one's run ended, and its filter on the training data."""

    models: ModelAverage
    n_rounds: int
    converged: bool
    filtered: Filtered


def learn(
    grid: Grid,
    *,
    n_hidden: int,
    n_inducing: int,
    n_starts: int,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> Learnt:
    """Fit a model to standardised data. Linear dynamics compete with the nonlinear starts."""
    guesses = list(islice(guess_states(grid, n_hidden, rng), n_starts))
    n_steps = int(np.count_nonzero(grid.counts.any(axis=1) & ~grid.first))
    n_points, heat = min(n_inducing, n_steps // _STEPS_PER_INDUCING_POINT), min(_HEAT, max_iter)

    def start(guess: Guess, n_points: int) -> Run:
        return Run(Candidate(*first_model(guess, grid, n_points)), grid, tol)

    straight = [start(guess, 0) for guess in guesses[: 2 if n_hidden else 1]]
    runs = [max(straight, key=lambda run: run.until(heat).best.merit).until(max_iter)]
    linear = runs[0].best
    if grid.inputs.any():
        # A system that barely forgets can be predicted well one step ahead, yet simulated badly.
        damped = replace(linear, dynamics=linear.dynamics.damped())
        runs.append(Run(damped, grid, tol, free_running=True).until(max_iter))
    runs += [start(guess, n_points).until(max_iter) for guess in guesses if n_points]
    merits = np.nan_to_num(
        [run.best.merit + _forecast_merit(run.best, grid) for run in runs], nan=-1e9, neginf=-1e9
    )
    weights = np.exp(_SHARPNESS * (merits - merits.max()))
    kept = np.argsort(-weights, kind="stable")[: np.sum(weights >= _LEAST_WEIGHT)]
    models = _with_any_drift([runs[k].best for k in kept], linear, grid, heat, tol)
    members, filters = [], []
    for model, weight in zip(models, weights[kept] / weights[kept].sum(), strict=True):
        gps, noise = model.dynamics.expansion(), model.noise
        filters.append(run_filter(gps, noise, grid))
        members.append(Member(gps, noise, _doubt(noise, filters[-1], grid), float(weight)))
    best = runs[kept[0]]
    return Learnt(ModelAverage(members), best.n_rounds, best.converged, filters[0])


def _doubt(noise: Noise, filtered: Filtered, grid: Grid) -> Doubt:
    z = np.c_[filtered.posterior.mean[:, : noise.n_driven], grid.inputs]
    reached = grid.counts.any(axis=1) & ~grid.first
    errors = diagonal(noise.sensor @ filtered.prior.cov[reached] @ noise.sensor.T)
    errors = np.median(errors, axis=0) + noise.measurement
    errors = np.pad(errors, (0, len(noise.process) - len(errors)))
    return Doubt.of(z[np.flatnonzero(reached) - 1], errors)


def _forecast_merit(model: Candidate, grid: Grid) -> float:
    """Return the log density per value to expect of forecasts up to half a series ahead."""
    horizon = int(np.clip(grid.room.max() // 2, 1, _MAX_HORIZON))
    able = np.flatnonzero(grid.room >= horizon)
    origins = np.unique(able[np.linspace(0, len(able) - 1, _N_ORIGINS).astype(int)])
    left = origins + np.arange(horizon)[:, None]
    gps, noise, reached = model.dynamics.expansion(), model.noise, left.ravel() + 1
    try:
        with overflow_reported():
            state = run_filter(gps, noise, grid, "variance").posterior
            start = state.mean[origins], state.cov[origins]
            path = roll(gps, lambda *_: noise.process, *start, grid.inputs[left])
            means, covs = map(np.concatenate, zip(*path, strict=True))
            update = condition(noise, means, covs, grid.values[reached], grid.counts[reached])
            total = log_densities(update).sum()
    except BreakdownError:
        return -np.inf
    n_values = max(int(np.count_nonzero(grid.counts[reached])), 1)
    return float(total / n_values - np.log(model.optimism) / 2)


def _with_any_drift(
    models: list[Candidate], linear: Candidate, grid: Grid, n_rounds: int, tol: float
) -> list[Candidate]:
    """Add drifting baselines if the data call for them, as judged by the first model.

    This comes last, so that drift cannot take the place of a hidden variable. The linear model
    is heard first, since a nonlinear one can mimic drift on its training data.
    """

    def with_drift(steady: Candidate) -> Candidate:
        start = replace(steady, noise=with_baselines(steady.noise, grid))
        return Run(start, grid, tol).until(n_rounds).best

    n_values, gains = np.count_nonzero(grid.counts[~grid.first]), []
    for steady in [linear] if models[0] is linear else [linear, models[0]]:
        drifting = with_drift(steady)
        gains.append((drifting.fit - steady.fit) * int(n_values))
        if not sum(gains) / len(gains) > _DRIFT_EVIDENCE * grid.values.shape[1]:
            return models
    return [drifting, *map(with_drift, models[1:])]

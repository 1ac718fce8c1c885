"""Learning from several starts, and keeping the model that predicts best."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from skgenenet.gp.moments import BreakdownError, overflow_reported
from skgenenet.gp.moments_expansion import Expansion
from skgenenet.gp.rollout import roll
from skgenenet.state_space.alternation import Candidate, Run
from skgenenet.state_space.filtering import Filtered, Noise, condition, log_densities, run_filter
from skgenenet.state_space.grid import Grid
from skgenenet.state_space.noise_step import with_baselines
from skgenenet.state_space.starts import Guess, first_model, guess_states

# Every start gets this many rounds, and then the best few go on.
_HEAT = 8
_N_FINALISTS = 2
_STEPS_PER_INDUCING_POINT = 4
# The gain in log likelihood, per gene, that drifting baselines must bring.
_DRIFT_EVIDENCE = 1.5
_N_ORIGINS = 16
_MAX_HORIZON = 200


class Learnt(NamedTuple):
    """The chosen model, how its run ended, and its filter on the training data."""

    gps: Expansion
    noise: Noise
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

    def race(field: list[Guess], n_points: int, n_finalists: int) -> list[Run]:
        runs = [Run(Candidate(*first_model(guess, grid, n_points)), grid, tol) for guess in field]
        runs.sort(key=lambda run: -run.until(heat).best.merit)
        return [run.until(max_iter) for run in runs[:n_finalists]]

    finalists = race(guesses[: 2 if n_hidden else 1], 0, 1)
    linear = finalists[0].best
    if grid.inputs.any():
        # A system that barely forgets can be predicted well one step ahead, yet simulated badly.
        start = replace(linear, dynamics=linear.dynamics.damped())
        finalists.append(Run(start, grid, tol, free_running=True).until(max_iter))
    if n_points:
        finalists += race(guesses, n_points, _N_FINALISTS)
    winner = max(finalists, key=lambda run: run.best.merit + _forecast_merit(run.best, grid))
    model = _with_any_drift(winner.best, linear, grid, heat, tol)
    filtered = run_filter(model.dynamics.expansion(), model.noise, grid)
    gps = _uncertain_gps(model, filtered, grid)
    return Learnt(gps, model.noise, winner.n_rounds, winner.converged, filtered)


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
            path = roll(gps, noise.process, *start, grid.inputs[left])
            means, covs = map(np.concatenate, zip(*path, strict=True))
            update = condition(noise, means, covs, grid.values[reached], grid.counts[reached])
            total = log_densities(update).sum()
    except BreakdownError:
        return -np.inf
    n_values = max(int(np.count_nonzero(grid.counts[reached])), 1)
    return float(total / n_values - np.log(model.optimism) / 2)


def _with_any_drift(
    model: Candidate, linear: Candidate, grid: Grid, n_rounds: int, tol: float
) -> Candidate:
    """Add drifting baselines if the data call for them.

    This comes last, so that drift cannot take the place of a hidden variable. The linear model
    is heard first, since a nonlinear one can mimic drift on its training data.
    """
    n_values, gains = np.count_nonzero(grid.counts[~grid.first]), []
    for steady in [linear] if model is linear else [linear, model]:
        start = replace(steady, noise=with_baselines(steady.noise, grid))
        drifting = Run(start, grid, tol).until(n_rounds).best
        gains.append((drifting.fit - steady.fit) * int(n_values))
        if not sum(gains) / len(gains) > _DRIFT_EVIDENCE * grid.values.shape[1]:
            return model
    return drifting


def _uncertain_gps(model: Candidate, filtered: Filtered, grid: Grid) -> Expansion:
    """Return the GPs with their posterior variance, which grows away from the training states.

    Moment matching treats that variance as fresh noise at each step, and the fitted noise already
    covers the errors near the data. So there it is held to half the process noise.
    """
    if model.root is None:
        return model.dynamics.expansion()
    driven, state = slice(model.noise.n_driven), filtered.posterior
    z = np.c_[state.mean[:, driven], grid.inputs]
    linear, cov = np.c_[np.ones(len(z)), z], state.cov[:, driven, driven].mean(axis=0)
    root = model.root.copy()
    for k, features in enumerate(model.dynamics.features(z)):
        slopes = root[k, :, 1 : 1 + len(cov)]
        variance = ((np.c_[linear, features] @ root[k].T) ** 2).sum() / len(z)
        variance += np.vdot(slopes @ cov, slopes)
        root[k] *= np.sqrt(min(model.noise.process[k] / (2 * variance), 1))
    return model.dynamics.expansion(root)

"""The number of components of a table with gaps, from trial fits of growing size."""

from functools import partial

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.latent.common_factors import count_common
from skgenenet.latent.dimension import Choice, choose, most_components, supported_count
from skgenenet.latent.em import Observed, maximise, start, step
from skgenenet.latent.factor_model import FactorModel, draw_gaps
from skgenenet.latent.spectrum import Axes, Scatter

FIRST_TRIAL, TRIAL_STEPS, TRIAL_TOL = 8, 50, 1e-4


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
        completed, common = _completed(model, X), partial(_count_common, X, data, model)
        choice = choose(rule, completed, None if too_small else supported, common=common)
        if not too_small:
            return choice
        # The draws weaken every factor that the trial lacks. If those are many, the step after its
        # last one is its own doing.
        if q > FIRST_TRIAL and supported_count(completed) > 2 * q:
            choice = choose(rule, completed, false_cliff=q, common=common)
        if choice.n_components < q:
            return choice
        q = min(2 * q, largest)


def _completed(model: FactorModel, X: Floats) -> Scatter:
    # A fixed seed: the choice must not change from run to run.
    return Scatter(draw_gaps(model, X, np.random.default_rng(0)))


def _count_common(X: Floats, data: Observed, model: FactorModel, most: int) -> int:
    """Draw the gaps only from factors that are known to be common, since draws would echo any."""
    known, found = 0, count_common(Scatter(data.values), most)
    while known < found < most:
        known, found = found, count_common(_completed(_truncated(model, found), X), most)
    return max(known, found)


def _largest_trial(data: Observed) -> int:
    """Return the most factors that leave twice as many spare values as they have parameters.

    With too few to spare, a model fits them exactly and its likelihood has no bound.
    """
    d, per_row = len(data.centre), data.mask.sum(axis=1)
    q, most = 2, most_components(len(data.mask), d)
    while q <= most and np.maximum(per_row - q, 0).sum() >= 2 * (q * (d - q) + d):
        q += 1
    return q - 1


def _best_truncation(data: Observed, model: FactorModel) -> FactorModel:
    """Keep as many leading factors as the Bayesian information criterion supports."""
    d = len(data.centre)

    def criterion(q: int) -> float:
        refit = step(data, _truncated(model, q))
        likelihood = refit.likelihood_before + refit.least_gain
        return data.size * likelihood - (d * q - q * (q - 1) / 2) * np.log(data.size / d) / 2

    q = len(model.factors)
    best = criterion(q)
    while q > 1 and (smaller := criterion(q - 1)) >= best:
        q, best = q - 1, smaller
    return _truncated(model, q)


def _truncated(model: FactorModel, q: int) -> FactorModel:
    directions, variances, total = model.axes()
    return FactorModel.from_axes(Axes(directions[:q], variances[:q], total), model.mean)

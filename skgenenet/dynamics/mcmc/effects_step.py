"""The Gibbs step for whether a load acts in each series not at all, weakly or strongly."""

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.gene import GeneParameters
from skgenenet.dynamics.model.priors import Priors

MIN_CHANCE = 0.05


def resample_effect_classes(
    design: Design,
    drives: Floats,
    parameters: GeneParameters,
    priors: Priors,
    rng: np.random.Generator,
) -> GeneParameters:
    """Redraw the classes of one load, chosen at random and more often if it often acts.

    All series move at once, each given the others' last classes, which is close to exact.
    """
    counts = priors.statistics.effect_classes + 1
    chance = MIN_CHANCE + counts[:, 1:].sum(axis=1) / counts.sum(axis=1)
    effect, classes = (
        rng.choice(len(chance), p=chance / chance.sum()),
        parameters.effect_classes.copy(),
    )
    score = np.log(priors.effect_class_weights(classes, effect))
    for option in range(score.shape[2]):
        classes[:, :, effect] = option
        likelihood = priors.filter(design, parameters._replace(effect_classes=classes))
        densities = likelihood.log_densities(likelihood.innovations(drives)[0], parameters.noise)
        score[:, :, option] += np.add.reduceat(densities, design.starts).T
    classes[:, :, effect] = (score + rng.gumbel(size=score.shape)).argmax(axis=2)
    return parameters._replace(effect_classes=classes)

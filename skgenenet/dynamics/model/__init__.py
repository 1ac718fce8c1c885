"""The default method's model. Each gene is fitted given the measured levels of all others.

A standardised gene's true level x relaxes towards its *drive*, and is measured as y:

    dx = a (drive(t) + sum_e effect[s, e] load_e(t) - x) dt + process noise
    drive(t) = b + sum_i c_i u_i(t) + sum_j w_j F_j(t) + sum_k beta_k g_k(p_k(t))
    y = x + measurement noise, of a variance that falls with the measurement's weight

==============  ===================================================  ======================
Symbol          Meaning                                              In the code
==============  ===================================================  ======================
a               The decay rate                                       `kinetics[DECAY]`
f               The decay factor exp(-a dt) of a step                `decay_factor`
b, c_i          The basal level, and the effect of input u_i         the fixed regressors
w_j F_j         A loading times a factor that many genes share       `factors.SharedFactors`
g_k(p_k)        A *term*: a curve of one regulator's activity        `terms.TermLibrary`
beta_k          The size of the term in slot k, which may be empty   `coefficients`
load_e          An input, a treatment that was not named, or 1       `Design.loads`
effect[s, e]    How much more it moves this gene in series s         `effect_classes`
sigma^2         The total noise variance                             `noise`
==============  ===================================================  ======================

An edge exists if any of its target's terms belongs to its regulator. A *unit* is one gene in one
Markov chain, or in one posterior draw.

`settings` holds the constants and `priors` every prior. `kalman` integrates out x and the effects,
and `regression` the coefficients and sigma^2. `gene` joins these into the drive and the likelihood.

Before all that, `offsets`, `batches` and `observation` model the measurements: they give the
normalised y and its weights. `structure` then finds the loads and the factors.
"""

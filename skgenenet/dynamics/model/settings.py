"""The statistical constants of the default method."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """One set of constants serves every data set. Genes have variance 1, and a time step is 1.

    A *concentration* is the number of observations that a prior guess counts for.
    """

    # The prior on edges. A gene has room for so many terms beyond those that the user expects.
    n_free_slots: int = 5
    expected_parents: float = 1.5
    parents_concentration: float = 3.0
    max_density: float = 0.3
    # The gamma shape of regulators' numbers of targets: the lower, the more a few hubs dominate.
    typical_degree_shape: float = 0.3
    # The prior odds of a further term of a regulator that the gene already has.
    repeat_odds: float = 0.4
    # And those of a product of two regulators that it has, or of one and an input.
    product_odds: float = 0.001

    # The prior on a term's delay and curve: over all regulators, and for each of them.
    variant_concentration: float = 3.0
    delay_concentration: float = 4.0
    curve_concentration: float = 10.0

    # The prior variances of a term's coefficient, the basal level and an input's effect.
    term_variance: float = 0.15
    basal_variance: float = 5.4
    input_variance: float = 0.0375

    # Shared factors: the most that follow time, and the number of genes that each of them needs.
    max_factors: int = 8
    genes_per_factor: int = 25
    # And the most that follow regulators' activities, where the dynamics get no weight.
    activity_factors: int = 4
    # The prior variance of a gene's loading, as a share of the variance that the factor explains.
    factor_scale: float = 0.5
    # Whether a gene may be offset in a whole series, or in a group of them, as by an unnamed batch.
    series_offsets: bool = True

    # An effect in one series is absent, weak or strong: its variances, relative to the noise.
    effect_variances: tuple[float, ...] = (0.0, 10.0, 60.0)
    effect_concentration: float = 3.0

    # The prior on the kinetics, which are logarithms.
    typical_decay: float = 0.7
    same_sample_decay: float = 5.0
    kinetics_std: tuple[float, float, float] = (1.0, 2.0, 2.5)
    kinetics_concentration: float = 4.0

    # Set by the fit, for rows that show no order and for dynamics that get no weight.
    # Whether regulators may act through a protein, which also reads the same sample in part.
    protein_delays: bool = True
    # Whether the shared factors are the principal components of all samples.
    all_factors: bool = False

    # Heuristics. The ablation benchmark switches them off in turn, and each has a test.
    # The likelihood's power when terms are chosen, since no such model is exactly true.
    tempering: float = 0.8
    # This share of a gene's variance counts as unexplained when terms are chosen, so that precise
    # data do not recruit regulators to mend the shape of a curve.
    discrepancy: float = 0.04
    # Whether a regulator with many targets is likelier to have another.
    hub_prior: bool = True
    # Whether the prior of an input's effect has heavy tails.
    heavy_tailed_inputs: bool = True
    # How far a series' first sample speaks for or against an edge, from 0 to 1. None learns it.
    start_persistence: float | None = None
    # Whether to look for a treatment that the user did not name.
    hidden_treatment: bool = True
    # Whether regulators may be found to act within the same sample.
    same_sample: bool = True
    # The number of short fits by which the samples' offsets are refined.
    n_offset_fits: int = 2
    # Whether series that differ only by noise count as replicates.
    merge_repeats: bool = True
    # Whether the dynamics are weighed against association, by genes that cannot regulate.
    negative_controls: bool = True
    # Whether controls are excused where the probabilities are low and the residuals independent.
    admitted_errors: bool = True
    # The most runs against regulators whose series were shuffled.
    n_control_runs: int = 4
    # Whether a regulator that does not respond in a mutant's steady state acts as in its controls.
    denoise_mutants: bool = True
    # Whether opposite edges share the evidence of steady states.
    share_directions: bool = True
    # Whether two estimates of an inclusion probability are blended.
    blend_estimates: bool = True
    # Whether genes with identical profiles share their edges.
    share_identical: bool = True

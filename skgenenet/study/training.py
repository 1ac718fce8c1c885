"""What a study must satisfy before its time courses are modelled."""

import numpy as np
from scipy import sparse

from skgenenet.exceptions import DataWarning
from skgenenet.study.design import N_LEADING, conditions_among, divides_replicates
from skgenenet.study.study import Study

# Among more genes than this, some are 0 or 1 by chance; a treatment would stand at either end.
FEW_GENES = 200


def for_training(study: Study) -> tuple[Study, list[Warning]]:
    """Return the study with its start shared, and notes. Refuse what a fit would confuse."""
    samples = study.samples
    if "cell_type" in samples and divides_replicates(
        samples["cell_type"], samples["series"], samples["time"], suspected=True
    ):
        raise ValueError(
            "Samples of the same series and time differ in their cell type, and would be pooled. "
            "To keep them apart, add that column to --series (series= in Python); to pool them, "
            "give it as --replicate (in Python, drop it)."
        )
    notes = _switch_notes(study)
    study, start_notes = study.share_start()
    return study, notes + start_notes


def _switch_notes(study: Study) -> list[Warning]:
    """Ask about columns of zeros and ones. Only a condition's name makes it sure to be no gene."""
    if study.index is None or sparse.issparse(study.values):
        return []
    genes, values = study.genes.index, study.values
    named, ends = conditions_among(genes), np.arange(len(genes))
    if len(genes) > FEW_GENES:
        ends = np.r_[ends[:N_LEADING], ends[-N_LEADING:]]
    # Among counts, a gene that is barely expressed looks the same.
    for k in [*named, *(ends if (values[:FEW_GENES] % 1 > 0).any() else ())]:
        if set(np.unique(values[~np.isnan(values[:, k]), k])) != {0, 1}:
            continue
        fact, fix = f"{genes[k]!r} is only ever 0 or 1", "name it with --inputs (inputs= in Python)"
        if k in named:
            raise ValueError(f"{fact}. If it is a treatment, {fix}; if a gene, rename it.")
        return [DataWarning(f"{fact}, and is analysed as a gene. If it is a treatment, {fix}.")]
    return []

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from skgenenet.knowledge.candidates import GENOME_WIDE, choose_regulators, find_candidates
from skgenenet.knowledge.prior import check_prior
from skgenenet.study.names import GeneNames


def courses(n_genes, perturbed=()):
    return SimpleNamespace(
        genes=pd.Index([f"g{k}" for k in range(n_genes)]),
        perturbations=SimpleNamespace(genes=pd.Index(perturbed, dtype=object)),
        is_judged=np.ones(n_genes, bool),
        values=np.arange(2.0 * n_genes).reshape(2, -1),
    )


def choose(data, listed, table):
    return choose_regulators(data, listed, table, GeneNames(data.genes))


def prior(regulators, targets=("g7", "g8", "g9")):
    return pd.MultiIndex.from_product(
        [regulators, targets], names=["regulator", "target"]
    ).to_frame(False)


def test_a_genome_takes_the_regulators_of_its_prior():
    table = check_prior(prior(["g2", "hidden"]))
    chosen, notes = choose(courses(GENOME_WIDE, ["g1"]), None, table)
    assert chosen.tolist() == ["g1", "g2", "hidden"]
    assert "Only the prior's regulators" in str(*notes)
    assert len(choose(courses(GENOME_WIDE - 1), None, table)[0]) == GENOME_WIDE
    assert len(choose(courses(GENOME_WIDE), None, check_prior(None))[0]) == GENOME_WIDE
    assert choose(courses(GENOME_WIDE), ["G5"], table)[0].tolist() == ["g5"]


@pytest.mark.parametrize("listed", [None, ["ARNTL", "BMAL1", "TP53"]])
def test_a_name_that_no_table_holds_is_absent(listed):
    data = courses(GENOME_WIDE)
    annotation = {"id": ["g0", "x"], "symbol": ["Arntl", "Trp53"], "human": ["ARNTL", "TP53"]}
    names = GeneNames(data.genes, annotation=pd.DataFrame(annotation))
    table = check_prior(prior(["ARNTL", "BMAL1", "TP53"]), names)
    chosen, notes = choose_regulators(data, listed, table, names)
    assert chosen.tolist() == ["g0", "Trp53"]
    assert str(notes[-1]).endswith(": BMAL1.")


def test_unusable_edges_are_counted_by_cause():
    data, lacking = courses(10), [f"x{k}" for k in range(2000)]
    table = check_prior(pd.concat([prior(["g1"], ["g1", "g2", *lacking]), prior(["g3"])]))
    names = GeneNames(data.genes, {"g3": "Fos"})
    (note,) = find_candidates(data, data.genes[:2], data.genes, table, names)[1]
    assert str(note) == (
        "2,004 of 2,005 prior edges cannot be used: 3 from a gene that is not among the modelled "
        "regulators (Fos); 2,000 to a gene that is absent or not modelled (x0, x1, x2 and 1,997 "
        "more); 1 from a gene to itself (g1)."
    )


def test_a_prior_in_other_names_asks_for_an_annotation():
    with pytest.raises(ValueError, match=r"MYC -> TERT, and the data have g0.*annotation"):
        choose(courses(GENOME_WIDE), None, check_prior(prior(["MYC"], ["TERT"])))


def test_a_database_is_not_certain():
    data = courses(60)
    table = check_prior(prior(data.genes[1:], ["g0"]).assign(probability=1))
    with pytest.raises(ValueError, match=r"59 certain regulators.*leave the probability out"):
        find_candidates(data, data.genes, data.genes, table, GeneNames(data.genes))

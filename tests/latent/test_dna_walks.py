import pickle
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from skgenenet import AutoencoderReducer, DNAWalkTraits, ProbabilisticPCA
from skgenenet.latent.dna_walks import dna_walk

codons = st.text("ACGT", min_size=3, max_size=3)
genes = st.lists(codons, min_size=1, max_size=40).map("".join)


def counted(sequence):
    n = len(sequence) // 3
    traits = {"lgth": n}
    for k in (1, 2, 3):
        count = sequence[k - 1 :: 3].count
        x, y = (count("A") - count("T")) / n**0.5, (count("G") - count("C")) / n**0.5
        traits |= {f"x{k}": x, f"y{k}": y, f"ang{k}": np.arctan2(y, x), f"rho{k}": np.hypot(x, y)}
    return traits


def random_genes(n_genes, n_codons):
    rng = np.random.default_rng(0)
    return [
        "".join(rng.choice(list("ACGT"), 3 * rng.integers(1, n_codons))) for _ in range(n_genes)
    ]


@given(st.lists(genes, min_size=1, max_size=5))
def test_traits_equal_plain_counting(sequences):
    traits = DNAWalkTraits().set_output(transform="pandas").fit_transform(sequences)
    assert_allclose(traits, pd.DataFrame(map(counted, sequences))[traits.columns])


def test_long_and_many_sequences_are_counted_in_batches():
    sequences = [*random_genes(150, 2000), "AGC" * 100_000, "TTT"]
    expected = pd.DataFrame(map(counted, sequences))[DNAWalkTraits().get_feature_names_out()]
    assert_allclose(DNAWalkTraits().transform(sequences), expected)


@given(genes)
def test_lower_case_and_rna_are_the_same_sequence(gene):
    traits = DNAWalkTraits().transform([gene, gene.lower(), gene.replace("T", "U")])
    assert_array_equal(traits[1:], traits[[0, 0]])


@pytest.mark.parametrize(
    ("code", "bases"),
    re.findall(r"(\w)=(\w+)", "N=ACGT R=AG Y=CT S=CG W=AT K=GT M=AC B=CGT D=AGT H=ACT v=ACG"),
)
def test_an_ambiguous_base_takes_the_mean_step(code, bases):
    expected = np.mean([dna_walk(f"ATG{base}AA") for base in bases], axis=0)
    assert_allclose(dna_walk(f"ATG{code}AA"), expected)


def test_the_walk_steps_codon_by_codon():
    expected = [[[0, 0], [1, 0], [1, -1]], [[0, 0], [-1, 0], [0, 0]], [[0, 0], [0, 1], [0, 2]]]
    assert_array_equal(dna_walk("ATGCAG"), expected)


def test_every_container_gives_the_same_traits_and_keeps_its_names():
    named = {"a": "ATGAAA", "b": "ATGCCCTAA"}
    series, expected = pd.Series(named), DNAWalkTraits().transform(list(named.values()))
    for X in (series, np.array(list(series)), np.array(list(series))[:, None], named.values()):
        assert_array_equal(DNAWalkTraits().transform(X), expected)
    for labelled in (named, series.to_frame()):
        traits = DNAWalkTraits().set_output(transform="pandas").fit_transform(labelled)
        assert_array_equal(traits, expected)
        assert list(traits.index) == ["a", "b"]


@pytest.mark.parametrize(
    ("sequence", "cause"),
    [
        ("", "is empty"),
        ("ATGA", "has 4 bases"),
        ("AT-", "has '-' at 3"),
        ("ATG\n", r"has '\\n' at 4"),
        ("A\N{LATIN SMALL LETTER LONG S}G", "has '.' at 2"),
        (None, "is not text"),
    ],
)
def test_a_bad_sequence_is_named(sequence, cause):
    with pytest.raises(ValueError, match=f"Sequence 'YFG1' {cause}"):
        DNAWalkTraits().fit_transform(pd.Series({"ok": "ATG", "YFG1": sequence}))
    with pytest.raises(ValueError, match=f"Sequence 1 {cause}"):
        DNAWalkTraits().fit_transform(["ATG", sequence])


@pytest.mark.parametrize("X", ["ATGAAA", [], {}, [["ATG", "ATG"]], 7])
def test_what_is_no_list_of_sequences_is_refused(X):
    with pytest.raises(ValueError, match="Expected"):
        DNAWalkTraits().transform(X)


@pytest.mark.parametrize("check", ["check_estimator_cloneable", "check_valid_tag_types"])
def test_the_checks_of_scikit_learn_that_need_no_numeric_input(check):
    getattr(estimator_checks, check)("DNAWalkTraits", DNAWalkTraits())


def test_sequences_to_factors_is_one_pipeline():
    sequences = random_genes(80, 100)
    pipeline = make_pipeline(DNAWalkTraits(), StandardScaler(), ProbabilisticPCA(3))
    expected = cross_validate(pipeline[1:], DNAWalkTraits().transform(sequences), cv=2)
    found = cross_validate(pickle.loads(pickle.dumps(clone(pipeline))), sequences, cv=2, n_jobs=2)
    assert_allclose(found["test_score"], expected["test_score"])


def test_the_yeast_study_is_reproduced(data_dir):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "yeast.py")
    pipeline = make_pipeline(DNAWalkTraits(), StandardScaler())
    traits = pipeline.fit_transform(example["read_genes"](data_dir))
    ppca = ProbabilisticPCA(rotation="varimax").fit(traits)
    assert ppca.suggested_n_components_ == {"scree": 6, "mle": 12}
    assert ppca.subspace_variance_share_ == pytest.approx(0.88, abs=0.01)
    assert ppca.factor_variance_share_ == pytest.approx(0.7853, abs=0.005)
    assert AutoencoderReducer().fit(traits).variance_share_ == pytest.approx(0.88, abs=0.01)
    assert example["match"](ppca.loadings_, example["PUBLISHED"])[1].min() > 0.96

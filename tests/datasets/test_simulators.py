import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from skgenenet.datasets import (
    make_circadian_clock,
    make_gene_network,
    make_three_variables,
    three_variable_map,
)


def test_the_three_variable_system_follows_its_equations():
    assert_allclose(three_variable_map([[1, -1, 1]]), [[-1.12760, 4.37668, -1.12760]], atol=1e-5)
    states = make_three_variables(4000, random_state=0).expression.to_numpy()
    assert_allclose(states[0], [1, -1, 1])
    assert_allclose((states[1:] - three_variable_map(states[:-1])).var(axis=0), 0.5, rtol=0.1)


def test_the_clock_runs_on_in_constant_light():
    lhy = make_circadian_clock().expression.loc[4, "LHY"]
    spectrum = np.abs(np.fft.rfft(lhy - lhy.mean(), 256))
    assert 20 < 1 / np.fft.rfftfreq(256, 2)[spectrum.argmax()] < 30


def test_a_lone_regulator_pushes_its_target_as_the_sign_says():
    run = make_gene_network(40, n_series=300, n_points=2, design="relaxation", random_state=0)
    before, after = (run.expression.xs(time, level="time") for time in (0, 1))
    lone = run.edges.drop_duplicates("target", keep=False)
    signs = [np.sign(before[edge.regulator].corr(after[edge.target])) for edge in lone.itertuples()]
    assert len(lone) > 10
    assert signs == list(lone.sign)


def test_seeds_and_arguments():
    one, two = (make_gene_network(n_regulators=3, random_state=1) for _ in range(2))
    assert_frame_equal(one.expression, two.expression)
    assert set(one.edges.regulator) <= {"G1", "G2", "G3"}
    with pytest.raises(ValueError, match="design must be"):
        make_gene_network(design="other")

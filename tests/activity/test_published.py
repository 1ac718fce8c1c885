"""Published studies, whose drivers are textbook knowledge. They skip without their folder."""

import numpy as np
import pytest
from driver_studies import CLOCK, drivers, judge, load, load_liver, load_tcell, random_split

from skgenenet import RegulatorActivity
from skgenenet.io import read_prior

pytestmark = [
    pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning"),
    pytest.mark.filterwarnings("ignore::skgenenet.exceptions.PriorWarning"),
]


@pytest.fixture(scope="module")
def collectri(data_dir):
    return read_prior(data_dir / "priors" / "collectri.csv")


@pytest.mark.parametrize("name", ["dex_airway", "cytokines_macrophage", "irradiation_bcell"])
def test_the_true_regulator_leads_a_short_list(data_dir, collectri, name):
    expression, truth = load(data_dir, name)
    for _, rank, n_called, is_found in judge(drivers(expression, collectri), truth):
        assert rank <= 4
        assert n_called <= 12
        assert is_found


def test_random_splits_of_untreated_people_seldom_call_anything(data_dir, collectri):
    untreated, rng = load(data_dir, "null_lcl")[0], np.random.default_rng(0)
    tables = (drivers(random_split(untreated, 3, rng), collectri) for _ in range(15))
    assert sum((table.fdr < 0.05).any() for table in tables) <= 2


def test_t_cells_start_with_nfkb_and_nfat_and_go_on_to_the_e2fs(data_dir, collectri):
    table = drivers(load_tcell(data_dir), collectri, "ctr").set_index("regulator")
    early, late = table.loc[["RELA", "NFATC2", "JUN"]], table.loc[["E2F1", "E2F4"]]
    assert early.peak.max() < late.peak.min()
    assert all((x.fdr < 0.05).all() and (x.direction == 1).all() for x in (early, late))


def test_the_livers_clock_is_rhythmic_and_fat_raises_ppara(data_dir, collectri):
    model = RegulatorActivity(collectri, control="NC").fit(load_liver(data_dir))
    for _, called in model.rhythms(24).query("fdr < 0.05").groupby("series").regulator:
        assert called[:2].tolist() == ["Clock", "BMAL1"]
        assert called.str.lower().isin(CLOCK).mean() > 0.5
    assert "Ppara" in list(model.drivers().query("direction > 0").regulator[:3])
    assert list(model.regulators_[model.regulators_.str.lower().isin(["trp53", "tp53"])]) == [
        "Trp53"
    ]


def test_interferon_factors_lead_in_each_cell_type(data_dir, collectri):
    cells, truth = load(data_dir, "sc_ifnb_pbmc")
    first = drivers(cells, collectri).groupby("cell_type").regulator.first()
    assert len(first) == 5
    assert first.isin(truth.regulator).all()

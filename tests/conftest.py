import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

os.environ["MPLBACKEND"] = "agg"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _one_blas_thread():
    """The tests run in several processes, which would otherwise fight over the cores."""
    import scipy.linalg  # noqa: F401  SciPy has its own BLAS, which must be loaded to be limited.

    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def _unfrozen():
    """The command hides what it imported from the garbage collector, which misleads Hypothesis."""
    gc.unfreeze()


@pytest.fixture(scope="session")
def data_dir():
    """The folder of published data sets, which is not part of the project."""
    folder = Path(os.environ.get("SKGENENET_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set SKGENENET_DATA to the folder of published data sets")
    return folder

import pytest
from joblib import parallel_config
from threadpoolctl import ThreadpoolController, threadpool_info

from skgenenet.base.threads import blas_threads_for, one_blas_thread
from skgenenet.base.workers import Workers

BLAS = ThreadpoolController().select(user_api="blas")
pytestmark = pytest.mark.skipif(not BLAS.info(), reason="this BLAS has no thread setting")


def threads():
    return {pool["num_threads"] for pool in BLAS.info()}


@pytest.fixture(autouse=True)
def _two_threads():
    with BLAS.limit(limits=2):
        yield


@pytest.mark.parametrize(("n_rows", "expected"), [(50, 1), (5000, 2)])
def test_only_large_matrices_keep_their_threads(n_rows, expected):
    with blas_threads_for(n_rows):
        assert threads() == {expected}
    assert threads() == {2}


def test_an_error_gives_the_threads_back():
    with pytest.raises(KeyError), one_blas_thread():
        raise KeyError
    assert threads() == {2}


def test_the_networks_workers_use_one_thread_whatever_they_are_offered():
    def most_threads(_):
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    pieces = list(range(8))
    with (
        parallel_config("loky", inner_max_num_threads=2),
        Workers(n_jobs=2).session(len(pieces)) as run,
    ):
        run(most_threads, pieces, ())
    assert pieces == [1] * 8

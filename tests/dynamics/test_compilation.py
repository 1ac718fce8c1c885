"""Nothing that befalls numba's cache stops a run."""

import shutil

import numba
import pytest

from skgenenet.dynamics.model.compilation import compiled


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def doubling():
    return compiled(lambda x: 2 * x)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_emptied_files_are_written_anew(cache, pattern):
    doubling()(1)
    (file,) = cache.rglob(pattern)
    file.write_bytes(b"")
    assert doubling()(2) == 4
    assert (again := doubling())(3) == 6
    assert again.stats.cache_hits


def test_a_cache_that_can_no_longer_be_written_is_done_without(cache):
    function = doubling()
    shutil.rmtree(cache)
    cache.touch()
    assert function(2) == 4

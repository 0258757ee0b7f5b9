"""Work on a cache's classes, on workers that die."""

import os

import pytest

from amortilp.cache.upkeep.pruning import Pruned
from amortilp.errors import CacheError
from amortilp_jobs.cache.by_class import ClassJob, NamedCache
from amortilp_jobs.runner.settings import RunSettings


@pytest.mark.parametrize("deaths", [1, 3])
def test_a_class_is_given_up_only_after_it_kills_three_workers(deaths, redis_url, tmp_path):
    def count(store, key):
        died = len(list(tmp_path.iterdir()))
        if key == "b" and died < deaths:
            (tmp_path / str(died)).touch()
            os._exit(1)
        return Pruned(classes=1)

    job = ClassJob(NamedCache.of(redis_url, "default"), count, Pruned())
    arguments = dict.fromkeys("abc", ()), dict.fromkeys("abc", 1.0), RunSettings(workers=2)
    if deaths == 1:
        assert job.run(*arguments).classes == 3
    else:
        with pytest.raises(CacheError, match="workers keep dying"):
            job.run(*arguments)
    assert len(list(tmp_path.iterdir())) == deaths

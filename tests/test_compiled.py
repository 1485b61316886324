import subprocess
import sys

import pytest
from numba.core.caching import CacheImpl

from retivas.compiled import kernel


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])  # As in a read-only install and home.
    doubled = kernel(lambda number: 2 * number)
    assert (doubled(21), doubled.stats.cache_path) == (42, None)


@pytest.mark.slow
def test_a_cached_kernel_follows_a_change_in_a_kernel_that_it_imports(tmp_path):
    (package := tmp_path / "package").mkdir()
    head = "from retivas.compiled import kernel\n@kernel\n"
    (package / "outer.py").write_text(f"from .inner import g\n{head}def f(): return g()")
    code = "from package.outer import f; print(f(), len(f.stats.cache_hits))"

    def result_and_hits(number):
        (package / "inner.py").write_text(f"{head}def g(): return {number}")
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path).split()

    assert [result_and_hits(n) for n in (1, 1, 2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]

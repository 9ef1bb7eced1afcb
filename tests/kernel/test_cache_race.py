"""Processes that compile at the same time, as the jobs of an array do on one shared home."""

import importlib.util
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from numba.core.caching import IndexDataCacheFile

from evotape.kernel.numeric.jit import compiled


def test_two_signatures_that_are_saved_at_once_do_not_swap(monkeypatch):
    Path("racing").mkdir()
    Path("racing/same.py").write_text("def same(x):\n    return x\n")
    spec = importlib.util.spec_from_file_location("same", Path("racing/same.py").absolute())
    monkeypatch.setitem(sys.modules, "same", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)

    # Each `compiled` has a cache object of its own, as each process has.
    saves = []
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "save", lambda *arguments: saves.append(arguments))
        assert (compiled(module.same)(1.5), compiled(module.same)(3)) == (1.5, 3)
    assert len(saves) == 2

    # Both read the index before either writes. Then one's index lands last, and the other's code.
    writes, both = {}, threading.Barrier(2, timeout=60)
    with monkeypatch.context() as patch:
        for name in ("_save_index", "_save_data"):
            real = getattr(IndexDataCacheFile, name)

            def put_off(*arguments, name=name, real=real):
                writes[threading.get_ident(), name] = real, arguments
                both.wait()

            patch.setattr(IndexDataCacheFile, name, put_off)
        with ThreadPoolExecutor(2) as jobs:
            list(jobs.map(lambda arguments: IndexDataCacheFile.save(*arguments), saves))
    first, second = {job for job, _ in writes}
    order = [(first, "_save_index"), (second, "_save_index")]
    for key in (*order, (second, "_save_data"), (first, "_save_data")):
        write, arguments = writes[key]
        write(*arguments)

    later = compiled(module.same)
    answers = later(1.5), later(3)
    assert answers == (1.5, 3) and tuple(map(type, answers)) == (float, int)
    assert sum(later._from_python.stats.cache_hits.values()) == 2

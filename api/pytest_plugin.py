"""Regression tests of evolution for users of pytest.

pytest loads this file in every test run, so the rest of evotape is imported only by the fixtures.
"""

import contextlib
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pytest

import evotape

if TYPE_CHECKING:
    from evotape import Comparison, Result

_RECORD = "--evotape-record"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("evotape").addoption(
        _RECORD, action="store_true", help="record golden tapes anew where they differ"
    )


@pytest.fixture
def golden_tape(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Callable[..., "Result"]:
    """`golden_tape(path, task, **options)` runs the task, and fails unless it matches the tape.

    The path is relative to the test's file. The seed is 0 unless it is given.
    """

    def check(path: str | Path, task: Any, *, seed: int = 0, **options: Any) -> "Result":
        __tracebackhide__ = True
        golden, fresh = request.path.parent / path, tmp_path_factory.mktemp("evotape") / "run.tape"
        is_recording = request.config.getoption(_RECORD)
        if not (golden.exists() or is_recording):
            pytest.fail(f"there is no golden tape {golden}; record it with {_RECORD}", False)
        result = evotape.run(task, seed=seed, out=fresh, **options)
        found = None
        # A tape that is missing or damaged is one that may be recorded anew.
        with contextlib.suppress(evotape.TapeError) if is_recording else contextlib.nullcontext():
            found = evotape.diff(golden, fresh)
        if found is not None and found.same:
            return result
        if not is_recording:
            advice = f"If the change is meant, record it with {_RECORD}."
            pytest.fail(f"the run (B) differs from its golden tape (A)\n{found}\n{advice}", False)
        golden.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(fresh, golden)
        return result

    return check


@pytest.fixture
def assert_no_worse(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., "Comparison"]:
    """`assert_no_worse(task, candidate={...}, baseline={...}, **options)` sweeps both, and fails
    if the candidate is significantly worse. Each mapping holds options of `run`, or a `task`."""

    def check(
        task: Any = None,
        *,
        candidate: Mapping[str, Any],
        baseline: Mapping[str, Any] | None = None,
        seeds: Any = "0..29",
        alpha: float = 0.05,
        **options: Any,
    ) -> "Comparison":
        __tracebackhide__ = True
        from evotape.experiments.runs.resolving import set_option
        from evotape.replay.optional import import_extra

        import_extra("scipy.stats", "stats")  # so that its lack shows before the work
        folder = tmp_path_factory.mktemp("evotape")
        shared: Any = {"task": task, **options}
        sides: dict[str, Any] = {"baseline": baseline or {}, "candidate": candidate}
        sides = {
            name: {**own, "set": set_option(shared) | set_option(own)}
            for name, own in sides.items()
        }
        a, b = (
            evotape.sweep(seeds=seeds, out=folder / name, **shared | own)
            for name, own in sides.items()
        )
        from evotape.analysis.compare import compare_sweeps

        may_differ = any("task" in own for own in sides.values())
        found = compare_sweeps(cast(Any, a), cast(Any, b), alpha, may_differ)
        if found.is_worse:
            lines = [f"{m.name}: {m.a:.6g}, then {m.b:.6g}" for m in found.measures]
            heading = f"the candidate is worse than the baseline (p = {found.overall.p:.2g})"
            pytest.fail("\n".join([heading, *lines]), False)
        return found

    return check

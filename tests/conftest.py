import math
import os

import hypothesis
import pytest

import evotape
from support import runs

# Many containers set it. Each process that a test starts would then take twice as long to import.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,  # the first example may compile
    database=None,
    max_examples=40,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.register_profile(
    "long", parent=hypothesis.settings.get_profile("seeded"), derandomize=False, max_examples=2000
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def with_a_cache_of_its_own(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVOTAPE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def with_no_frames_by_the_clock():
    """A slow round, such as one that compiles, would put a note of its scores among the frames."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evotape.replay.run.live._SAVE_AFTER_SECONDS", math.inf)
        yield


@pytest.fixture(scope="session")
def xor_tape(tmp_path_factory):
    """A finished run that tests may read, but not change."""
    path = tmp_path_factory.mktemp("xor") / "xor.tape"
    evotape.run("xor", out=path, **runs.SMALL)
    return path

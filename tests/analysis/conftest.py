import pytest

import evotape
from support.runs import NoiseTask, wild


@pytest.fixture(scope="session")
def busy_tape(tmp_path_factory):
    """Every operator, tuning, and species that come and go, over several snapshots."""
    path = tmp_path_factory.mktemp("busy") / "busy.tape"
    own = {"population": 12, "remove_connection_rate": 1.0, "species.patience": 6}
    own |= {"species.threshold": 1.0, "species.limit": 4, "controller": "liquid"}
    own |= {"pinned": ["remove_connection_rate", "selection_ratio", "complexity_penalty"]}
    own["champion.held_out"] = False  # so that the scores are taken at face value
    evotape.run(NoiseTask(), settings=wild(own), seed=2, generations=4, out=path)
    tuning = {"exoself.enabled": True, "exoself.max_attempts": 2}
    evotape.resume(path, task=NoiseTask(), generations=8, set=tuning)
    evotape.resume(path, task=NoiseTask(), generations=80, set={"exoself.enabled": False})
    return path

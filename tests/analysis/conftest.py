import pytest

import evotape
from support.runs import ROOT, NoiseTask, wild

OLD_CONTROLLER = ROOT / "fixtures" / "format-1" / "controller.json"  # it sets only the eight rates


@pytest.fixture(scope="session")
def busy_tape(tmp_path_factory):
    """Every operator, tuning, and species that come and go, over several snapshots."""
    path = tmp_path_factory.mktemp("busy") / "busy.tape"
    own = {"population": 12, "remove_connection_rate": 1.0, "species.patience": 6}
    own |= {
        "species.threshold": 1.0,
        "species.limit": 4,
        "species.room": 0,
        "controller": str(OLD_CONTROLLER),
    }
    own |= {"pinned": ["remove_connection_rate", "selection_ratio", "complexity_penalty"]}
    own["champion.held_out"] = False  # so that the scores are taken at face value
    evotape.run(NoiseTask(), settings=wild(own).as_if_default(), seed=2, generations=4, out=path)
    tuning = {"exoself.enabled": True, "exoself.max_attempts": 2}
    evotape.resume(path, task=NoiseTask(), generations=8, set=tuning)
    evotape.resume(path, task=NoiseTask(), generations=80, set={"exoself.enabled": False})
    return path

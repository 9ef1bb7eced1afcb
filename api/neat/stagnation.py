"""When species end. By default the kernel decides that, and a class of the program's own may."""

from types import SimpleNamespace
from typing import Any

from evotape.experiments.neat_python.ini import SECTIONS


class DefaultStagnation:
    """Names the section of the file. Its methods serve classes that are built on it."""

    def __init__(self, config: Any, reporters: Any) -> None:
        self.stagnation_config, self.reporters = config, reporters

    @classmethod
    def parse_config(cls, param_dict: dict[str, str]) -> Any:
        keys = SECTIONS["DefaultStagnation"].items()
        read = {
            k: spec.read(param_dict[k]) if k in param_dict else spec.default for k, spec in keys
        }
        return SimpleNamespace(**read)

    def update(self, species_set: Any, generation: int, config: Any = None) -> list[Any]:
        """For each species from the worst to the best: its key, itself, and whether it ends."""
        sign, settings = species_set.sign, self.stagnation_config
        ranked = sorted(species_set.species.values(), key=lambda each: sign * each.fitness)
        unprotected = len(ranked) - settings.species_elitism
        return [
            (
                each.key,
                each,
                nth < unprotected and generation - each.last_improved >= settings.max_stagnation,
            )
            for nth, each in enumerate(ranked)
        ]

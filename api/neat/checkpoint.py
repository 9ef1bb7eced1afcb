"""A checkpoint is a small file that names a point on a tape. It holds no genomes, and no pickle."""

import contextlib
import json
import logging
import os
import random
import time
from pathlib import Path
from typing import Any

from evotape.experiments.neat_python.ini import Ini
from evotape.experiments.runs.commands import fork
from evotape.experiments.user_files import read_bytes
from evotape.kernel.batch import EMPTY_DIGEST
from evotape.kernel.errors import SettingError, TapeError
from evotape.neat.config import Config
from evotape.neat.population import LIVING, Population
from evotape.neat.reporting import BaseReporter, Genomes
from evotape.replay.read.tape import StrPath, Tape

FORMAT = "evotape-checkpoint"


class Checkpointer(BaseReporter):
    """A file is named for the number of generations before it, as in neat-python 2.0."""

    def __init__(
        self,
        generation_interval: int | None = 100,
        time_interval_seconds: float | None = None,
        filename_prefix: str = "neat-checkpoint-",
    ) -> None:
        self.generation_interval, self.filename_prefix = generation_interval, filename_prefix
        self.time_interval_seconds = time_interval_seconds
        self.current_generation = self.last_generation_checkpoint = 0
        self.last_time_checkpoint = time.monotonic()

    def start_generation(self, generation: int) -> None:
        self.current_generation = generation

    def end_generation(self, config: Config, population: Genomes, species_set: Any) -> None:
        finished, now = self.current_generation + 1, time.monotonic()
        waits = (
            (finished - self.last_generation_checkpoint, self.generation_interval),
            (now - self.last_time_checkpoint, self.time_interval_seconds),
        )
        if any(interval is not None and waited >= interval for waited, interval in waits):
            self.save_checkpoint(config, population, species_set, finished)
            self.last_generation_checkpoint, self.last_time_checkpoint = finished, now

    def save_checkpoint(
        self, config: Config, population: Genomes, species_set: Any, generation: int
    ) -> None:
        """Of the last finished generation of the run that `population` is from."""
        path = Path(f"{self.filename_prefix}{generation}")
        owner = next((p for p in LIVING if p.population is population), None)
        if owner is None:
            raise SettingError("a checkpoint needs the `population` of a Population")
        point = {
            "format": FORMAT,
            "tape": os.path.relpath(owner.tape, path.resolve().parent),
            "digest": owner.digest,
            "seed": owner.seed,
            "config": config.as_ini(),
            "attributes": _plain_attributes(config, path),
            "random": random.getstate(),
        }
        path.write_text(json.dumps(point), "utf-8")
        print(f"Checkpoint {path} positions this point of {os.path.relpath(owner.tape)}")

    @staticmethod
    def restore_checkpoint(filename: StrPath, new_config: Config | None = None) -> Population:
        """It goes on with the tape if that ends there, and otherwise with a fork of it."""
        path = Path(filename)
        try:
            point = json.loads(read_bytes(path))
            (name, values, strays), (version, words, gauss) = point["config"], point["random"]
            tape_path, digest = path.resolve().parent / point["tape"], point["digest"]
            seed = point["seed"]
            config = Config.of(Ini(name, values, tuple(strays)))
            vars(config).update(point["attributes"])
            random.setstate((version, tuple(words), gauss))
        except SettingError:
            raise
        except (ValueError, KeyError, TypeError):
            raise SettingError(
                f"{path} is not a checkpoint of evotape; those of neat-python cannot be restored"
            ) from None
        config = new_config or config
        if digest == EMPTY_DIGEST.hex():  # before any generation, the seed is all that there is
            return Population(config, seed=seed)
        tape = Tape(os.path.relpath(tape_path), quiet=True)
        is_ours = any(each.is_open and each.tape == tape_path.resolve() for each in LIVING)
        if tape.digest == digest and not is_ours:
            with contextlib.suppress(TapeError):  # another process is writing it
                return Population(config, out=tape.path, resume=True)
        positions = (recorded.position for recorded in tape.recorded_generations())
        at = next(
            (position.generation for position in positions if position.digest.hex() == digest), None
        )
        if at is None:
            raise TapeError(f"{tape.path} is no longer the run that {path} was made from")
        return Population(config, out=fork(tape.path, at=at).path, resume=True)


def _plain_attributes(config: Config, path: Path) -> dict[str, Any]:
    kept = {}
    for name, value in config.own_attributes().items():
        with contextlib.suppress(TypeError, ValueError):
            if (
                json.loads(json.dumps(value)) == value
            ):  # not so for a tuple, or a key that is a number
                kept[name] = value
        if name not in kept:
            message = "%s leaves out config.%s, which is not plain data; set it again on restoring"
            logging.getLogger("evotape").warning(message, path, name)
    return kept

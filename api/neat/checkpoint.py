"""A checkpoint is a small file that names a point on a tape. It holds no pickle."""

import contextlib
import json
import logging
import os
import random
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evotape.experiments.neat_python.ini import Ini
from evotape.experiments.runs.forking import fork
from evotape.experiments.user_files import read_bytes
from evotape.kernel.batch import EMPTY_DIGEST
from evotape.kernel.errors import SettingError, TapeError
from evotape.neat.config import Config
from evotape.neat.genes import GeneObjects
from evotape.neat.genome import DefaultGenome
from evotape.neat.population import LIVING, Population
from evotape.neat.reporting import BaseReporter, Genomes
from evotape.neat.stagnation import DefaultStagnation
from evotape.neat.their_checkpoints import read_their_checkpoint
from evotape.replay.files.atomic import atomic_write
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
        """Of the run that `population` is from, with all that the tape does not have yet."""
        path = Path(f"{self.filename_prefix}{generation}")
        owner = next((p for p in LIVING if p.population is population), None)
        if owner is None:
            raise SettingError("a checkpoint needs the `population` of a Population")
        is_as_bred = owner.is_as_bred
        point = {
            "format": FORMAT,
            "tape": _way_to(owner.tape, path.resolve().parent),
            "digest": owner.digest,
            "seed": owner.seed,
            "config": config.as_ini(),
            "has_own_stagnation": config.stagnation_type is not DefaultStagnation,
            "attributes": _plain_attributes(config, path),
            "random": random.getstate(),
            "generation": generation,
            "members": [_member(genome, is_as_bred) for genome in population.values()],
        }
        with atomic_write(path, overwrite=True) as draft:
            draft.write_text(json.dumps(point, default=float), "utf-8")
        print(f"Checkpoint {path} marks this point of {_way_to(owner.tape, Path.cwd())}")

    @staticmethod
    def restore_checkpoint(filename: StrPath, new_config: Config | None = None) -> Population:
        """It goes on with the tape if that ends there, and otherwise with a fork of it.

        One of neat-python's own starts a new tape, from its genomes.
        """
        path = _under_either_name(Path(filename))
        if (data := read_bytes(path)).startswith(b"\x1f\x8b"):
            generation, ini, genomes, state = read_their_checkpoint(path, data)
            population = Population(new_config or Config.of(ini), (genomes, None, generation))
            random.setstate(state)
            return population
        try:
            point = json.loads(data)
            (name, values, strays), (version, words, gauss) = point["config"], point["random"]
            tape_path, digest = path.resolve().parent / point["tape"], point["digest"]
            seed, config = point["seed"], Config.of(Ini(name, values, tuple(strays)))
            vars(config).update(point["attributes"])
        except SettingError:
            raise
        except (ValueError, KeyError, TypeError):
            raise SettingError(
                f"{path} is a checkpoint of neither evotape nor neat-python"
            ) from None
        if new_config is None and point.get("has_own_stagnation"):
            raise SettingError(
                f"{path} is of a run with a stagnation class of your own, which no checkpoint "
                "holds; give your config again as new_config"
            )
        if digest == EMPTY_DIGEST.hex():  # before any generation, the seed is all that there is
            population = Population(new_config or config, seed=seed)
        else:
            population = _taken_up(path, tape_path, digest, new_config or config)
        population.generation = point.get("generation", population.generation)
        _restore_members(population, point.get("members", ()))
        random.setstate((version, tuple(words), gauss))
        return population


def _under_either_name(path: Path) -> Path:
    """neat-python 0.92 and 2.1 name the same point for its last generation, and so one lower."""
    if not path.exists() and (numbered := re.fullmatch(r"(.*?)(\d+)", path.name)):
        ours = path.with_name(f"{numbered[1]}{int(numbered[2]) + 1}")
        if ours.is_file():
            message = "%s is restored, which is evotape's name for %s"
            logging.getLogger("evotape").warning(message, ours, path)
            return ours
    return path


def _taken_up(path: Path, tape_path: Path, digest: str, config: Config) -> Population:
    if not tape_path.exists():
        raise TapeError(
            f"the checkpoint {path} needs its tape {tape_path}; copy that along with it"
        )
    tape = Tape(tape_path.resolve(), quiet=True)
    if not config.genome_config.formulas:
        for formula in tape.state().population.formulas:
            config.genome_config.add_formula(formula)
    is_ours = any(each.is_open and each.tape == tape.path for each in LIVING)
    if tape.digest == digest and not is_ours:
        with contextlib.suppress(TapeError):  # another process is writing it
            return Population(config, out=tape.path, resume=True)
    positions = (recorded.position for recorded in tape.recorded_generations())
    at = next((each.generation for each in positions if each.digest.hex() == digest), None)
    if at is None:
        raise TapeError(f"{tape.path} is no longer the run that {path} was made from")
    return Population(config, out=fork(tape.path, at=at).path, resume=True)


def _way_to(tape: Path, folder: Path) -> str:
    """Relative, so that both can move together. On Windows, another drive has no such way."""
    return Path(os.path.relpath(tape, folder) if tape.drive == folder.drive else tape).as_posix()


def _member(genome: DefaultGenome, is_as_bred: bool) -> list[Any]:
    """Its key, its fitness, and its genes unless the tape gives them."""
    fitness = None if genome.fitness is None else float(genome.fitness)
    return [genome.key, fitness, None if is_as_bred else genome.genes.values]


def _restore_members(population: Population, members: Sequence[Any]) -> None:
    if any(genes for *_, genes in members):
        population.population = {key: DefaultGenome(key) for key, *_ in members}
    for key, fitness, genes in members:
        if genome := population.population.get(key):
            genome.fitness = fitness
            if genes:
                genome.nodes, genome.connections = GeneObjects.of_values(*genes)


def _plain_attributes(config: Config, path: Path) -> dict[str, Any]:
    kept = {}
    for name, value in config.own_attributes().items():
        with contextlib.suppress(TypeError, ValueError):
            # A tuple does not come back from JSON as it was, nor does a key that is a number.
            if json.loads(json.dumps(value)) == value:
                kept[name] = value
        if name not in kept:
            message = "%s leaves out config.%s, which is not plain data; set it again on restoring"
            logging.getLogger("evotape").warning(message, path, name)
    return kept

"""Variations of the example's INI file, as either library's Config."""

import re
from pathlib import Path

from evotape import neat
from support.runs import ROOT

EXAMPLE = (ROOT / "examples" / "neat_python_xor.ini").read_text("utf-8")


def ini_text(**values):
    """None drops a key. One that the example lacks goes in [DefaultGenome]."""
    text = EXAMPLE
    for key, value in values.items():
        line = "" if value is None else f"{key} = {value}\n"
        text, count = re.subn(rf"^{key} *=.*\n", line, text, flags=re.MULTILINE)
        text = text if count else text.replace("[DefaultGenome]\n", f"[DefaultGenome]\n{line}")
    return text


def load(library=neat, path="config"):
    kinds = library.DefaultGenome, library.DefaultReproduction, library.DefaultSpeciesSet
    return library.Config(*kinds, library.DefaultStagnation, path)


def config_of(library=neat, **values):
    Path("config").write_text(ini_text(**values), "utf-8")
    return load(library)


def xor_with(library):
    def eval_genomes(genomes, config):
        for _, genome in genomes:
            network = library.nn.FeedForwardNetwork.create(genome, config)
            rows = [(0, 0), (0, 1), (1, 0), (1, 1)]
            genome.fitness = 4 - sum((network.activate((a, b))[0] - (a ^ b)) ** 2 for a, b in rows)

    return eval_genomes

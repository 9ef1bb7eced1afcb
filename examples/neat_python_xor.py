"""A neat-python program. Only its import has changed, and now it leaves a tape."""

import random
from pathlib import Path

from evotape import neat

CASES = {(0, 0): 0, (0, 1): 1, (1, 0): 1, (1, 1): 0}


def eval_genomes(genomes, config):
    for _, genome in genomes:
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        genome.fitness = 4.0
        for row, wanted in CASES.items():
            genome.fitness -= (network.activate(row)[0] - wanted) ** 2


def configure():
    kinds = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
    return neat.Config(*kinds, neat.DefaultStagnation, Path(__file__).with_suffix(".ini"))


if __name__ == "__main__":
    random.seed(1)
    population = neat.Population(configure())
    population.add_reporter(neat.StdOutReporter(True))
    winner = population.run(eval_genomes, 300)
    print(f"{winner}\nsolved: {winner.fitness >= 3.9}")

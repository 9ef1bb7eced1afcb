"""Substrate encoding: evolve at 11 by 11 pixels, then paint the champion at higher resolutions."""

import sys

import numpy as np

import evotape
from evotape.experiments.tasks.boxes import Boxes

# Symmetric activations let a painter draw by distance.
symmetric = {"constraints.hidden_activations": ["gaussian", "abs"]}
result = evotape.run("boxes", set=symmetric, seed=1003, generations=300)
print(f"solved: {result.solved}, after {result.evaluations} evaluations")

for zoom in map(int, sys.argv[1:] or (1, 3)):
    boxes = Boxes(zoom)
    network = boxes.substrate.paint(result.champion)
    misses = np.hypot(*boxes.misses(network.alone())[0].T) / zoom
    print(f"{11 * zoom} by {11 * zoom}: the answer is {misses.mean():.2f} cells from the centre")

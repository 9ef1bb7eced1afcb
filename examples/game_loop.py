"""Ask and tell: every bird flies in one game, and flaps to stay inside a drifting gap."""

import numpy as np

import evotape

FRAMES = 400

with evotape.Evolution(inputs=2, outputs=1, goal=FRAMES, seed=1) as evolution:
    for birds in evolution:  # asks until the run is solved, or out of budget
        height, speed, frames = np.zeros((3, len(birds)))
        alive = np.ones(len(birds), bool)
        for frame in range(FRAMES):
            gap = np.sin(frame / 25)
            flaps = birds.activate(np.column_stack([height - gap, speed]), alive)[:, 0] > 0.5
            speed += np.where(flaps, 0.02, -0.01)
            height += speed
            alive &= np.abs(height - gap) < 0.25
            frames += alive
        evolution.tell(frames)

print(f"solved: {evolution.result.solved}, in {evolution.generation} generations")

"""A substrate for a task that must get each round whole."""

import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.numeric.arrays import offsets_of
from ...kernel.task import Scores
from ..tasks.painted import Painted


class PaintedRounds(Painted):
    """It paints all of the networks before any is scored, which takes more memory."""

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        each = [self.substrate.paint(painter).alone().programs for painter in networks]
        steps = np.concatenate([one.steps for one in each])
        counts = np.array([len(one.steps) for one in each])
        shifts = offsets_of(np.array([len(one.links) for one in each]))[:-1].repeat(counts)
        steps["first_link"] += shifts
        steps["stop_link"] += shifts
        programs = each[0]._replace(
            steps=steps,
            step_offsets=offsets_of(counts),
            links=np.concatenate([one.links for one in each]),
            output_slots=np.concatenate([one.output_slots for one in each]),
            remembers=np.concatenate([one.remembers for one in each]),
        )
        painted = Networks(programs.sealed(), networks.genomes._replace(is_painter=True))
        return self.task.evaluate(painted, seed)

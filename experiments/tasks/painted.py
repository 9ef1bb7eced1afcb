"""Any task, solved by networks that genomes paint on a substrate."""

import attrs
import numpy as np

from ...kernel.errors import SettingError
from ...kernel.networks.network import Networks
from ...kernel.networks.substrate import Substrate
from ...kernel.task import Scores, Task, as_json


class Painted:
    """To evolution, the task is to paint. The task inside sees only the painted networks."""

    def __init__(self, task: Task, substrate: Substrate) -> None:
        sizes, facts = substrate.sizes, task.facts
        if (sizes[0], sizes[-1]) != (facts.inputs, facts.outputs):
            raise SettingError(
                f"the substrate has {sizes[0]} inputs and {sizes[-1]} outputs, "
                f"but the task has {facts.inputs} and {facts.outputs}"
            )
        if facts.needs_memory or facts.tested:
            raise SettingError("a substrate is feed-forward, for tasks without memory or a test")
        if facts.linear_outputs and substrate.output_activation != "identity":
            raise SettingError('linear outputs need a substrate with output_activation="identity"')
        self.task, self.substrate = task, substrate
        self.facts = attrs.evolve(
            facts,
            sensors=substrate.sensors,
            actuators=substrate.actuators,
            linear_outputs=False,
            has_gradient=False,
            context=facts.context | {"substrate": as_json(substrate)},
        )

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        scores = Scores.blank(len(networks))
        for at, painter in enumerate(networks):
            painted = self.substrate.paint(painter).alone()
            scores.put(np.array([at]), self.task.evaluate(painted, seed))
        return scores

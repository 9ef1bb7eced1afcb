"""A speciation of your own:  evotape run xor --plugin examples/own_speciation.py"""

import evotape


@evotape.speciation
def by_behaviour(view: evotape.StageView):
    """Networks are of one species if they answer three probes alike, however they are wired."""
    if "probes" not in view.memory:  # drawn once, and kept by the tape
        inputs = range(view.networks[0].inputs)
        view.memory["probes"] = [[view.random.uniform() for _ in inputs] for _ in range(3)]
    for network in view.networks:
        outputs = network.activate(view.memory["probes"])
        yield tuple(outputs[:, 0] > 0.5)  # its label

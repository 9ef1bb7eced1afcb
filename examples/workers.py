"""Slow evaluations on several processes. The digest is that of one.

For many machines, give scheduler="tcp://ADDRESS:8786" in place of workers.
"""

import time

import evotape


def make_fitness(wanted):
    def fitness(network):  # a closure, which is fine
        time.sleep(0.002)
        return -abs(network.activate([1.0])[0] - wanted)

    return fitness


options = {"inputs": 1, "outputs": 1, "seed": 1, "generations": 3}
digests = {evotape.run(make_fitness(0.3), workers=count, **options).digest for count in (1, 2)}
print(f"same digest: {len(digests) == 1}")

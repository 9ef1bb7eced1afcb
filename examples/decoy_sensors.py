"""Morphology: start with a useless sensor and one actuator, and let evolution find the rest."""

import evotape

start = {"start.sensors": ["clock"], "start.actuators": ["alarm"]}
result = evotape.run("decoys", set=start, seed=1, generations=3000)
print(f"solved: {result.solved}")

# Each sensor has two inputs. A sensor matters if flipping one can change an answer.
quiet, loud = [0] * 20, [1] * 20
for at, sensor in enumerate(result.facts.sensors):
    flips = []
    for row in (quiet, loud):
        flipped = [1 - bit if n // 2 == at else bit for n, bit in enumerate(row)]
        answers = result.champion.activate([row, flipped]) > 0.5
        flips.append((answers[0] != answers[1]).any())
    links = sum(c.enabled and c.source // 2 == at for c in result.champion.genome.connections)
    print(f"{sensor.name:8}{links} connections{', and it matters' if any(flips) else ''}")

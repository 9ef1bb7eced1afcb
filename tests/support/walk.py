"""A tape's history in plain dictionaries, from its events one by one, to hold SQL against."""

import collections

import evotape
from support.slow import SlowFold


class Walk:
    def __init__(self, path):
        tape, slow = evotape.open(path), SlowFold()
        for recorded in tape.recorded_generations():
            for batch in recorded.batches:
                slow.take(batch)
        self.genes, self.sign = slow.genomes, -1 if tape.start.facts.minimise else 1
        self.events = collections.defaultdict(list)
        for event in tape.events():
            self.events[event.kind].append(
                {**event.fields, "generation": event.generation, "seq": event.seq}
            )
        self.born = {row["genome_id"]: row for row in self.events["genome_born"]}
        self.generations = collections.defaultdict(list)
        for row in self.born.values():
            self.generations[row["generation"]].append(row["genome_id"])
        kept = [row for row in self.events["genome_evaluated"] if row["kept"]]
        self.fitness = {row["genome_id"]: row["fitness"] for row in kept}
        self.causes = {
            key: ["crossover"] * (row["origin"] == "crossover") for key, row in self.born.items()
        }
        kinds = "genome_mutated", "weights_shifted", "weights_sampled"
        mutations = [row for kind in kinds for row in self.events[kind]]
        self.events["mutations"] = sorted(mutations, key=lambda row: row["seq"])
        for row in self.events["mutations"]:
            self.causes[row["genome_id"]].append(row["operator"])
        for genome_id in {row["genome_id"] for row in kept if row["attempt"]}:
            self.causes[genome_id].append("tuning")
        self.species = {r["genome_id"]: r["species_id"] for r in self.events["genome_speciated"]}
        self.champion = self.events["champion_crowned"][-1]["genome_id"]

    def parent(self, genome_id):
        return self.born[genome_id]["parent_id"]

    def line(self, genome_id):
        """From the founder on."""
        return [] if genome_id < 0 else [*self.line(self.parent(genome_id)), genome_id]

    def gain(self, genome_id):
        return self.sign * (self.fitness[genome_id] - self.fitness[self.parent(genome_id)])

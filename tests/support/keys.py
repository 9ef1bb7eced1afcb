"""Tasks whose truth is known, for checking what replays say of them."""

import numpy as np

import evotape

#: Mutations only add links, so nothing is lost again, and a weight means nothing.
ONLY_LINKS = {
    "population": 10,
    "mutation_rate": 0.0,
    "topology_mutation_rate": 0.4,
    "complexity_penalty": 0.0,
    "start.connected": 0.0,
    "breeding.crossover_rate": 0.0,
    "species.limit": 1,
    "constraints.operators": dict.fromkeys(evotape.Settings().constraints.operators, 0.0)
    | {"add_inlink": 1.0},
}


class Lock:
    """A link from input 0 is the key. It is one of 400, and solves nothing by itself.

    Only a genome without it loses by further links. With it, five links solve the task.
    """

    facts = evotape.Facts(
        "lock", (evotape.Sensor("pin", 400),), (evotape.Actuator("open"),), has_criterion=True
    )

    def evaluate(self, networks, seed):
        genes, rows = networks.genomes.genes, networks.genomes.indices
        owners = np.arange(len(genes.node_counts)).repeat(genes.connection_counts)
        has_key = np.isin(rows, owners[genes.connections["source"] == 0])
        links = genes.connection_counts[rows].astype(float)
        fitness = np.where(has_key, links, -links)
        return evotape.Scores(fitness, has_key & (links >= 5), np.full(len(rows), np.nan))


class Lottery:
    """Each evaluation wins with one chance in 200, whatever the genome. So nothing matters."""

    facts = evotape.Facts(
        "lottery", (evotape.Sensor("x"),), (evotape.Actuator("y"),), has_criterion=True
    )

    def evaluate(self, networks, seed):
        draws = np.random.default_rng(seed).random((2, len(networks)))
        return evotape.Scores(draws[0], draws[1] < 1 / 200, np.full(len(networks), np.nan))


def opened_lock(out, seeds):
    """The first run on these seeds that solves the lock, and the seq of its key mutation."""
    for seed in seeds:
        result = evotape.run(
            Lock(),
            preset="classic",
            set=ONLY_LINKS,
            seed=seed,
            generations=40,
            out=out,
            overwrite=True,
        )
        query = """select min(e.seq) as seq, min(e.generation) as generation from edits e
            join innovations i on gene = innovation where source = 0 and edit = 'add_connection'"""
        if result.solved and (key := evotape.sql(query, out)[0])["generation"] > 1:
            return result, key["seq"]
    raise AssertionError("no run was solved")

"""What the learned controllers really do, by SQL on recorded runs of the validation families.

uv run --all-extras --group benchmarks python benchmarks/behaviour.py
"""

import tempfile
from pathlib import Path

import numpy as np
from held_out import SETS
from results import FIRST_SEED, table

import evotape

RUNS = 15  # of each family

# Each figure is a factor on the geometric mean of its own run.
SITUATIONS = """
WITH seen AS (
    PIVOT (FROM controller_steps WHERE species_id IS NULL AND role = 'input')
    ON name IN ('stagnation', 'waste', 'validation_gap') USING first(value) GROUP BY run, generation
), situations AS (
    SELECT run, generation, unnest(list_filter([
        if(stagnation = 0, 'improving', NULL),
        if(stagnation >= 0.5, 'a plateau of 10 generations', NULL),
        if(avg(waste) OVER (PARTITION BY run ORDER BY generation ROWS 4 PRECEDING) > 0.2,
            'genomes grew 10% in 5 generations, without gain', NULL),
        if(validation_gap > 0.1, 'validation lags by a tenth', NULL)
    ], lambda name: name IS NOT NULL)) AS situation FROM seen
), chosen AS (
    SELECT run, generation, parameter,
        ln(value) - avg(ln(value)) OVER (PARTITION BY run, parameter) AS shift FROM meta_actions
)
PIVOT (FROM situations JOIN chosen USING (run, generation))
ON parameter IN ('add_neuron_rate', 'add_connection_rate', 'remove_connection_rate',
    'complexity_penalty', 'mutation_strength', 'selection_ratio')
USING exp(avg(shift)) GROUP BY situation ORDER BY situation
"""
PRUNING = """
SELECT (SELECT avg((operator LIKE 'remove%' OR operator = 'prune')::INTEGER) FROM mutations
        WHERE operator NOT LIKE '%weights' AND operator <> 'initialise')
        AS "removals, of structural mutations",
    avg((genes < 0.9 * most)::INTEGER) AS "generations with genomes 10% below their peak"
FROM (
    SELECT mean_nodes + mean_connections AS genes,
        max(genes) OVER (PARTITION BY run ORDER BY generation) AS most FROM generations
)
"""
# Each figure is a factor on the geometric mean of the species of its own generation.
STRATEGIES = """
WITH seen AS (
    PIVOT (FROM controller_steps WHERE species_id IS NOT NULL AND role = 'input')
    ON name IN ('rank', 'stagnation', 'age', 'complexity') USING first(value)
    GROUP BY run, generation, species_id
), kinds AS (
    SELECT run, generation, species_id, unnest(list_filter([
        if(rank = 1, 'the best', NULL), if(rank = 0, 'the worst', NULL),
        if(age = 0, 'just founded', NULL), if(stagnation >= 0.5, 'stagnant for 10', NULL),
        if(complexity > 0.4, 'a fifth larger than usual', NULL)
    ], lambda name: name IS NOT NULL)) AS species FROM seen
    QUALIFY count(*) OVER (PARTITION BY run, generation) > 1
), chosen AS (
    SELECT run, generation, species_id, parameter,
        ln(value) - avg(ln(value)) OVER (PARTITION BY run, generation, parameter) AS shift
    FROM meta_actions
)
PIVOT (FROM kinds JOIN chosen USING (run, generation, species_id))
ON parameter IN ('favour', 'mutation_strength', 'selection_ratio', 'add_neuron_rate',
    'remove_connection_rate', 'complexity_penalty')
USING exp(avg(shift)) GROUP BY species ORDER BY species
"""


def record(folder, controller):
    for family in SETS["validation"]:
        for seed in range(FIRST_SEED, FIRST_SEED + RUNS):
            task, cap = family(np.random.default_rng(seed))
            out = folder / f"{family.__name__}-{seed}.tape"
            evotape.run(task, seed=seed, evaluations=cap, controller=controller, out=out)


def show(query, folder):
    rows = evotape.sql(query, folder)
    cells = [[f"{v:.2f}" if isinstance(v, float) else str(v) for v in row.values()] for row in rows]
    table(list(rows[0]), cells)


if __name__ == "__main__":
    for name, queries in (
        ("none", [PRUNING]),
        ("liquid", [SITUATIONS, PRUNING]),
        ("conglomerate", [STRATEGIES]),
    ):
        with tempfile.TemporaryDirectory() as temporary:
            record(Path(temporary), name)
            print(f"{name}\n")
            for each in queries:
                show(each, temporary)

"""The views and macros that answer the usual questions. Each has `run`, unless it has `folder`."""

from typing import NamedTuple

from .schema import GENERATION, GENOME, WHEN, Table, table


class View(NamedTuple):
    table: Table
    query: str
    parameters: str = ""  # which make it a table macro


def _view(about: str, columns: str, query: str, parameters: str = "") -> View:
    return View(table(about, columns), query, parameters)


_BIRTH = (
    GENERATION
    + GENOME
    + """
    origin VARCHAR founder, elite, clone, crossover, sample or offshoot (of an archived one).
    parent_id BIGINT The ancestor before it.
    mate_id BIGINT The other parent of a crossover.
    species_id INTEGER The species that it joined.
    fitness DOUBLE That of its kept attempt.
    gain DOUBLE How much better that is than its parent's.
    changes INTEGER Its operators, a crossover, and tuning.
    node_count INTEGER Node genes.
    connection_count INTEGER Connection genes, disabled ones too."""
)
_ARCHIVED = (
    "\ngeneration INTEGER That in which it was born and entered."
    + GENOME
    + """
    cell BIGINT In a map.
    fitness DOUBLE Its own.
    point DOUBLE[] Its measures, or on a front its objectives, with any size last."""
)
_BIRTH_COLUMNS = """run, generation, genome_id, origin, parent_id, mate_id, species_id, fitness,
    gain, changes, node_count, connection_count"""

#: In an order in which each uses only earlier ones.
VIEWS = {
    "events": _view(
        "A row for each event.",
        WHEN + "\nkind VARCHAR The kind of event.",
        "SELECT run, unnest(range(seq, seq + size)) AS seq, generation, kind FROM batches",
    ),
    "lineage": _view(
        "A row for the champion and each of its ancestors, by first parents.",
        _BIRTH,
        f"SELECT {_BIRTH_COLUMNS} FROM genomes SEMI JOIN champion_line USING (run, genome_id) "
        "ORDER BY run, generation",
    ),
    "ancestry": _view(
        "The same for any genome. It takes a pass over genomes for each generation.",
        _BIRTH,
        f"""WITH RECURSIVE line AS (
            SELECT {_BIRTH_COLUMNS} FROM genomes WHERE genome_id = genome
            UNION ALL
            SELECT {_BIRTH_COLUMNS} FROM genomes
            SEMI JOIN (SELECT run, parent_id AS genome_id FROM line) USING (run, genome_id)
        ) FROM line""",
        "genome",
    ),
    "champion_gains": _view(
        "A row for each birth along the champion's line, with what could have caused its gain.",
        GENERATION
        + GENOME
        + """
        fitness DOUBLE That of its kept attempt.
        gain DOUBLE How much better that is than its parent's.
        causes VARCHAR[] Its crossover, its operators in order, and its tuning.
        credit VARCHAR alone, shared among several causes, or luck if nothing changed.
        """,
        """SELECT run, generation, genome_id, fitness, gain,
            if(changes > len(known), known || ['tuning'], known) AS causes,
            CASE changes WHEN 0 THEN 'luck' WHEN 1 THEN 'alone' ELSE 'shared' END AS credit
        FROM (
            SELECT *, if(origin = 'crossover', ['crossover'], []) || coalesce(applied, []) AS known
            FROM lineage LEFT JOIN (
                SELECT run, genome_id, list(operator ORDER BY seq) AS applied
                FROM mutations SEMI JOIN champion_line USING (run, genome_id) GROUP BY ALL
            ) USING (run, genome_id)
        ) WHERE origin <> 'founder' ORDER BY run, generation""",
    ),
    "innovation_history": _view(
        "A row for each innovation: where it arose, how far it spread, and what became of it.",
        """
        innovation INTEGER Its number.
        kind VARCHAR connection or node.
        source INTEGER The node that the connection, or the one that was split, leads from.
        target INTEGER The node that it leads to.
        arose INTEGER The generation in which it first did. It may have arisen again since.
        genome_id BIGINT The first genome to have it.
        peak_share DOUBLE The greatest share of a generation that had it.
        peaked INTEGER The first generation with that share.
        fixed INTEGER The first generation in which every genome had it.
        died INTEGER The first generation from which on none has. NULL if the last one has it.
        """,
        """SELECT run, innovation, kind, source, target, innovations.generation AS arose, genome_id,
            coalesce(peak_share, 0) AS peak_share, peaked, fixed,
            nullif(coalesce(last + 1, innovations.generation), runs.generations) AS died
        FROM innovations JOIN runs USING (run) LEFT JOIN (
            SELECT run, innovation, max("genomes" / size) AS peak_share,
                arg_min(generation, (-"genomes" / size, generation)) AS peaked,
                min(generation) FILTER ("genomes" = size) AS fixed, max(generation) AS last
            FROM carriers JOIN generations USING (run, generation) GROUP BY ALL
        ) USING (run, innovation)""",
    ),
    "placements": _view(
        "A row for each genome, with why it was put in its species.",
        GENERATION
        + GENOME
        + """
        species_id INTEGER The species that it joined or founded.
        parent_species_id INTEGER Its parent's, which it was measured against first.
        representative_id BIGINT The genome that stood for its species.
        distance FLOAT To that genome.
        threshold FLOAT The compatibility threshold in force.
        reason VARCHAR stayed, moved, joined (a founder), founded, or nearest (at the limit).
        """,
        """SELECT run, generation, genome_id, placed.species_id,
            parent.species_id AS parent_species_id, representative_id, distance, threshold,
            CASE WHEN representative_id = genome_id THEN 'founded'
                WHEN distance >= threshold THEN 'nearest'
                WHEN parent.species_id IS NULL THEN 'joined'
                WHEN parent.species_id = placed.species_id THEN 'stayed' ELSE 'moved' END AS reason
        FROM speciations placed JOIN genomes USING (run, generation, genome_id)
        LEFT JOIN (SELECT run, genome_id AS parent_id, species_id FROM genomes) parent
            USING (run, parent_id)""",
    ),
    "species_history": _view(
        "A row for each species: its founding, its best days, and its end.",
        """
        species_id INTEGER Unique within a run.
        parent_species_id INTEGER The species of its first member's parent.
        founded INTEGER The generation of its founding.
        founder_id BIGINT The genome that founded it.
        peak_size INTEGER Its most members.
        record DOUBLE Its best fitness.
        improved INTEGER The generation of that record.
        last_size INTEGER Its members in the last generation that it had any.
        ended INTEGER The first generation without it. NULL while it lives.
        reason VARCHAR stagnant, outcompeted, emptied, refocused, restarted or vetoed.
        """,
        """SELECT run, species_id, parent_species_id, founding.generation AS founded,
            genome_id AS founder_id, peak_size, record, improved, last_size,
            ending.generation AS ended, reason
        FROM species_foundings founding JOIN (
            SELECT run, species_id, max(size) AS peak_size,
                arg_max(best_fitness, generation) FILTER (stagnation = 0) AS record,
                max(generation - stagnation) AS improved, arg_max(size, generation) AS last_size
            FROM species GROUP BY ALL
        ) USING (run, species_id) LEFT JOIN species_endings ending USING (run, species_id)""",
    ),
    "operator_yield": _view(
        "A row for each operator in each of some equal phases of a run, with what it brought.",
        """
        phase INTEGER From 1.
        operator VARCHAR As in mutations, or crossover.
        births BIGINT Children that it was applied to.
        improved DOUBLE The share of those that beat their parent, by whatever cause.
        mean_gain DOUBLE Their mean gain over the parent.
        births_alone BIGINT Those in which it was the only change, and so the cause.
        improved_alone DOUBLE The share of those that beat their parent.
        mean_descendants DOUBLE Ten generations on, of births that far from the run's end.
        """,
        """SELECT run, (1 + generation * phases // runs.generations)::INTEGER AS phase, operator,
            sum(own.births)::BIGINT AS births,
            sum(own.improved) / nullif(sum(measured), 0) AS improved,
            sum(gain) / nullif(sum(measured), 0) AS mean_gain,
            sum(own.births_alone)::BIGINT AS births_alone,
            sum(own.improved_alone) / nullif(sum(measured_alone), 0) AS improved_alone,
            sum(coalesce(heirs, 0)) FILTER (generation + 10 < runs.generations)
                / sum(own.births) FILTER (generation + 10 < runs.generations) AS mean_descendants
        FROM operator_tallies own JOIN runs USING (run) LEFT JOIN (
            SELECT run, generation, operator, sum(descendants) AS heirs FROM (
                SELECT run, generation, genome_id, operator, descendants
                FROM mutations JOIN descendants USING (run, generation, genome_id)
                UNION SELECT run, generation, genome_id, 'crossover', descendants
                FROM genomes JOIN descendants USING (run, generation, genome_id)
                WHERE origin = 'crossover'
            ) GROUP BY ALL
        ) USING (run, generation, operator) GROUP BY 1, 2, 3""",
        "phases := 2",
    ),
    "breakthroughs": _view(
        "A row for each generation that beat the record, or under noise the champion's repeats.",
        GENERATION
        + """
        fitness DOUBLE The new record.
        gain DOUBLE How much better it is than the old one.
        waited INTEGER Generations since the old one.
        rank BIGINT 1 for the run's greatest gain.
        """,
        """SELECT *, row_number() OVER (PARTITION BY run ORDER BY gain DESC, generation) AS rank
        FROM (
            SELECT run, generation, best_fitness AS fitness, score - record AS gain,
                generation - lag(generation) OVER (PARTITION BY run ORDER BY generation) AS waited
            FROM (
                SELECT run, generation, generations.best_fitness,
                    if(minimise, -1, 1) * generations.best_fitness AS score,
                    max(score) OVER (PARTITION BY run, anew.seq ORDER BY generation
                        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS record
                FROM generations JOIN runs USING (run) ANTI JOIN noise USING (run)
                ASOF LEFT JOIN (FROM rejudgings WHERE new_objective) anew USING (run, generation)
            ) WHERE score > record OR record IS NULL AND score IS NOT NULL
            UNION ALL
            SELECT run, crowned.generation, avg(own.fitness),
                avg(if(minimise, -1, 1) * (own.fitness - rival.fitness)), waited
            FROM (
                SELECT run, generation, genome_id, lag(genome_id) OVER in_order AS rival_id,
                    generation - lag(generation) OVER in_order AS waited
                FROM champions WINDOW in_order AS (PARTITION BY run ORDER BY seq)
            ) crowned JOIN runs USING (run) JOIN repeats own USING (run, genome_id, generation)
            JOIN (SELECT run, genome_id AS rival_id, seed, arg_max(fitness, seq) AS fitness
                FROM repeats GROUP BY ALL) rival USING (run, rival_id)
            WHERE rival.seed = own.seed AND run IN (SELECT run FROM noise)
            GROUP BY run, crowned.generation, waited
        ) WHERE gain IS NOT NULL ORDER BY run, generation""",
    ),
    "before_breakthrough": _view(
        "What the controller saw and chose in the generations before the nth greatest gain.",
        GENERATION
        + """
        ahead INTEGER Generations until the breakthrough. The outputs at 1 made it.
        species_id INTEGER NULL for the step of the whole population.
        role VARCHAR input or output.
        name VARCHAR Its name.
        value DOUBLE Its value.
        """,
        """SELECT run, step.generation, leap.generation - step.generation AS ahead, species_id,
            role, name, value
        FROM controller_steps step JOIN breakthroughs leap USING (run)
        WHERE rank = nth AND ahead BETWEEN 1 AND span AND role IN ('input', 'output')""",
        "span := 5, nth := 1",
    ),
    "array_at": _view(
        "A row for each value of an array that a stage keeps, as it was after a generation.",
        """
        position INTEGER Its place in the array, counted in C order.
        value DOUBLE NULL stands for NaN.
        """,
        """SELECT run, position, arg_max_null(value, seq) AS value
        FROM array_values JOIN (
            SELECT run, arg_max(if(element = 'none', 0, coalesce(list_product(shape::BIGINT[]), 1)),
                seq) AS size
            FROM array_writes WHERE name = array_name AND generation <= after GROUP BY run
        ) USING (run)
        WHERE name = array_name AND generation <= after AND position < size
        GROUP BY run, position ORDER BY run, position""",
        "array_name, after",
    ),
    "archive": _view(
        "A row for each genome that was ever in the archive.",
        _ARCHIVED
        + """
        evicted INTEGER The generation in which it left. NULL if it is still there.
        reason VARCHAR Why it left.
        """,
        """SELECT run, entry.generation, genome_id, cell, fitness, point,
            eviction.generation AS evicted, reason
        FROM archive_entries entry JOIN genomes USING (run, generation, genome_id)
        JOIN (SELECT run, genome_id, list(value ORDER BY nth) AS point
            FROM archive_points GROUP BY ALL) USING (run, genome_id)
        LEFT JOIN archive_evictions eviction USING (run, genome_id)""",
    ),
    "archive_at": _view(
        "A row for each genome in the archive after a "
        "generation: a novelty, an elite, or on the front.",
        _ARCHIVED,
        """SELECT * EXCLUDE (evicted, reason) FROM archive
        WHERE generation <= after AND (evicted > after OR evicted IS NULL)
        ORDER BY run, cell, point""",
        "after := 2147483647",
    ),
    "map_progress": _view(
        "A row for each generation of MAP-Elites, with the measures of success that pyribs has.",
        GENERATION
        + """
        evaluations BIGINT In the run so far.
        elites BIGINT The cells that are filled.
        coverage DOUBLE Those, as a share of all.
        qd_score DOUBLE The sum over the elites of fitness less the offset, negated under minimise.
        """,
        """SELECT run, generation, evaluations, elites, elites / cells AS coverage,
            if(minimise, -1, 1) * (total - elites * qd_offset) AS qd_score
        FROM (
            SELECT run, generation, evaluations,
                (sum(coalesce(count, 0)) OVER so_far)::BIGINT AS elites,
                sum(coalesce(gain, 0)) OVER so_far AS total
            FROM generations LEFT JOIN (
                SELECT run, generation, sum(sign) AS count, sum(sign * fitness) AS gain FROM (
                    SELECT run, generation, 1 AS sign, fitness FROM archive
                    UNION ALL SELECT run, evicted, -1, fitness FROM archive
                ) GROUP BY ALL
            ) USING (run, generation) WINDOW so_far AS (PARTITION BY run ORDER BY generation)
        ) ASOF JOIN maps USING (run, generation) JOIN (SELECT run, minimise FROM runs) USING (run)
        ORDER BY run, generation""",
    ),
    "stepping_stones": _view(
        "A row for a genome and each of its ancestors that was "
        "in the archive: its way across the map.",
        _ARCHIVED,
        """SELECT * EXCLUDE (evicted, reason) FROM archive
        SEMI JOIN ancestry(elite) USING (run, genome_id) ORDER BY run, generation""",
        "elite",
    ),
    "success_by_budget": _view(
        "A row for each folder and each budget at which one of its finished runs was solved.",
        """
        folder VARCHAR As in runs.
        budget BIGINT Evaluations.
        solved BIGINT Runs solved within it, and within their own budget.
        share DOUBLE Those, as a share of the folder's finished runs.
        """,
        """SELECT folder, spent AS budget, solved, solved / total AS share FROM (
            SELECT DISTINCT folder,
                if(evaluations_to_solve > runs.budget, NULL, evaluations_to_solve) AS spent,
                count(spent) OVER (PARTITION BY folder ORDER BY spent) AS solved,
                count(*) OVER (PARTITION BY folder) AS total
            FROM runs WHERE stopped IS NOT NULL
        ) WHERE spent IS NOT NULL""",
    ),
    "operators_behind": _view(
        "A row for each folder of runs and each cause of births on the lines of its solutions.",
        """
        folder VARCHAR As in runs.
        operator VARCHAR As in mutations, or crossover, or tuning.
        uses DOUBLE For each solution.
        gain DOUBLE For each solution. A birth's gain is split evenly among its causes.
        """,
        """SELECT folder, operator, count(*) / solutions AS uses, sum(part) / solutions AS gain
        FROM (SELECT run, unnest(causes) AS operator, gain / len(causes) AS part
            FROM champion_gains)
        JOIN (SELECT run, folder, count(*) OVER (PARTITION BY folder) AS solutions
            FROM runs WHERE solved) USING (run)
        GROUP BY folder, operator, solutions""",
    ),
}

"""The SQL tables: their columns, types and meanings. Every table also has `run`."""

from typing import NamedTuple


class Field(NamedTuple):
    name: str
    type: str
    about: str


class Table(NamedTuple):
    about: str
    fields: tuple[Field, ...]


def _table(about: str, text: str) -> Table:
    """Each line of `text` is a column's name, its type and what it means."""
    return Table(about, tuple(Field(*line.split(None, 2)) for line in text.strip().splitlines()))


RUN = Field("run", "VARCHAR", "The tape's path.")
_WHEN = """
    seq BIGINT The event's position on the tape, from 0.
    generation INTEGER Counted from 0."""
_GENERATION = """
    generation INTEGER Counted from 0."""
_GENOME = """
    genome_id BIGINT Unique within a run. A genome lives for one generation."""

TABLES = {
    "runs": _table(
        "A row for each tape.",
        """
        seed BIGINT The seed that the run started with.
        task VARCHAR The task's name.
        digest VARCHAR The SHA-256 chain over all events.
        generations INTEGER How many are committed.
        solved BOOLEAN Whether any genome solved the task.
        evaluations BIGINT All of them, tuning attempts too.
        evaluations_to_solve BIGINT Up to and including the first that solved.
        best_fitness DOUBLE The best ever evaluated.
        minimise BOOLEAN Whether lower fitness is better.
        champion_id BIGINT The genome_id of the last champion.
        stopped VARCHAR Why the run ended. NULL if it was interrupted or is going on.
        settings JSON The flat settings that the run started with.
        """,
    ),
    "events": _table("A row for each event.", _WHEN + "\nkind VARCHAR The kind of event."),
    "generations": _table(
        "A row for each generation.",
        _GENERATION
        + """
        best_fitness DOUBLE The best in this generation.
        mean_fitness DOUBLE The mean of those that are not NaN.
        nan_count INTEGER Genomes whose fitness is NaN.
        species_count INTEGER Living species.
        mean_nodes DOUBLE Node genes per genome. Inputs have none.
        mean_connections DOUBLE Connection genes per genome, disabled ones too.
        evaluations BIGINT In the run so far.
        """,
    ),
    "genomes": _table(
        "A row for each genome.",
        _GENOME
        + _GENERATION
        + """
        origin VARCHAR founder, elite, clone or crossover.
        parent_id BIGINT The parent whose structure it has. NULL for a founder.
        mate_id BIGINT The other parent of a crossover.
        species_id INTEGER The species that it joined.
        fitness DOUBLE That of its kept attempt. NULL stands for NaN.
        solved BOOLEAN Whether that attempt solved the task.
        node_count INTEGER Node genes. Inputs have none.
        connection_count INTEGER Connection genes, disabled ones too.
        """,
    ),
    "evaluations": _table(
        "A row for each evaluation.",
        _WHEN
        + _GENOME
        + """
        attempt INTEGER 0, or the number of a tuning attempt.
        seed INTEGER What the task was given for its episodes.
        fitness DOUBLE NULL stands for NaN.
        solved BOOLEAN Whether it solved the task.
        validation DOUBLE A score that selection does not see, if the task gives one.
        kept BOOLEAN Whether the attempt became the genome.
        """,
    ),
    "metrics": _table(
        "A row for each extra number that an evaluation returned.",
        _GENERATION
        + _GENOME
        + """
        attempt INTEGER As in evaluations.
        name VARCHAR The name that the fitness function gave it.
        value DOUBLE NULL stands for NaN.
        """,
    ),
    "tests": _table(
        "A row for each uncounted test of a candidate for champion.",
        _WHEN
        + _GENOME
        + """
        seed INTEGER What the task was given for its episodes.
        score DOUBLE As the task defines it.
        solved BOOLEAN Whether it passed.
        """,
    ),
    "champions": _table(
        "A row for each new champion.",
        _WHEN
        + _GENOME
        + """
        merit VARCHAR evaluated, tested or solved.
        score DOUBLE Its test score if it was tested, or else its fitness.
        """,
    ),
    "mutations": _table(
        "A row for each operator applied.",
        _WHEN
        + _GENOME
        + """
        operator VARCHAR Its name. initialise builds the founders.
        edit_count INTEGER How many gene edits it made.
        """,
    ),
    "innovations": _table(
        "A row for each innovation.",
        _WHEN
        + """
        innovation INTEGER Its number, which for a node is also the node_id.
        kind VARCHAR connection or node.
        source INTEGER The node that the connection, or the one that was split, leads from.
        target INTEGER The node that it leads to.
        nth INTEGER How many nodes the genome already had from this split.
        genome_id BIGINT The first genome to have it.
        """,
    ),
    "speciations": _table(
        "A row for each assignment of a genome to a species.",
        _WHEN
        + _GENOME
        + """
        species_id INTEGER The species that it joined or founded.
        representative_id BIGINT The genome that it was measured against.
        distance FLOAT At or above the threshold only if no more species were allowed.
        threshold FLOAT The compatibility threshold in force.
        """,
    ),
    "species": _table(
        "A row for each species in each generation.",
        _GENERATION
        + """
        species_id INTEGER Unique within a run.
        parent_species_id INTEGER That of its founder's parent.
        size INTEGER Its members.
        best_fitness DOUBLE The best of those.
        stagnation INTEGER Generations since it last beat its own record.
        """,
    ),
    "allotments": _table(
        "A row for each species that breeds into a generation.",
        _WHEN
        + """
        species_id INTEGER The parents' species.
        offspring INTEGER Its children, elites included.
        elites INTEGER Its unchanged copies.
        """,
    ),
    "species_endings": _table(
        "A row for each species that ended.",
        _WHEN
        + """
        species_id INTEGER The species.
        reason VARCHAR stagnant, outcompeted, emptied or refocused.
        """,
    ),
    "meta_actions": _table(
        "A row for each rate that a controller set.",
        _WHEN
        + """
        species_id INTEGER NULL for the global value.
        parameter VARCHAR The rate's name.
        value DOUBLE In force from the next generation. NULL unsets it.
        """,
    ),
    "setting_changes": _table(
        "A row for each setting changed on a resume or a fork.",
        _WHEN
        + """
        key VARCHAR The setting.
        value JSON Its new value.
        """,
    ),
    "connections": _table(
        "A row for each connection gene of each genome.",
        _GENERATION
        + _GENOME
        + """
        innovation INTEGER The gene's number.
        source INTEGER A node id. Inputs come first, from 0, and then outputs.
        target INTEGER A node id.
        weight FLOAT After any tuning.
        enabled BOOLEAN Whether the network uses it.
        """,
    ),
    "nodes": _table(
        "A row for each node gene of each genome. Inputs have none.",
        _GENERATION
        + _GENOME
        + """
        node_id INTEGER The gene's number.
        kind VARCHAR output, hidden or ltc.
        activation VARCHAR Its activation function.
        aggregation VARCHAR How it combines its inputs.
        bias FLOAT NULL if it has none.
        response FLOAT The gain on its inputs, or an LTC neuron's target.
        time_constant FLOAT In steps. Only LTC neurons use it.
        changed INTEGER The generation of the last change to its kind, functions or inputs.
        """,
    ),
}
GENE_TABLES = ("connections", "nodes")

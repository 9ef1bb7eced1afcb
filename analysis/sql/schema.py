"""The SQL tables: their columns, types and meanings. Every table also has `run`."""

from typing import NamedTuple


class Field(NamedTuple):
    name: str
    type: str
    about: str


class Table(NamedTuple):
    about: str
    fields: tuple[Field, ...]


def table(about: str, text: str) -> Table:
    """Each line of `text` is a column's name, its type and what it means."""
    return Table(about, tuple(Field(*line.split(None, 2)) for line in text.strip().splitlines()))


RUN = Field("run", "VARCHAR", "The tape's path.")
WHEN = """
    seq BIGINT The event's position on the tape, from 0.
    generation INTEGER Counted from 0."""
GENERATION = """
    generation INTEGER Counted from 0."""
GENOME = """
    genome_id BIGINT Unique within a run. A genome lives for one generation."""

_LISTED = (
    GENERATION
    + GENOME
    + """
    nth INTEGER Its place in the list, from 0.
    value DOUBLE NULL stands for NaN."""
)
RUNS = table(
    "A row for each tape.",
    """
        seed BIGINT The seed that the run started with.
        task VARCHAR The task's name.
        digest VARCHAR The SHA-256 chain over all events.
        generations INTEGER How many are committed.
        solved BOOLEAN Whether any genome solved the task.
        evaluations BIGINT All of them, tuning attempts too.
        evaluations_to_solve BIGINT Up to and including the first that solved.
        budget BIGINT The evaluations that it was allowed, which its last generation may pass.
        best_fitness DOUBLE The best ever evaluated under the last objective.
        minimise BOOLEAN Whether lower fitness is better.
        champion_id BIGINT The genome_id of the last champion.
        champion_nodes INTEGER Its node genes.
        champion_connections INTEGER Its enabled connections.
        folder VARCHAR The folder of the tape, which tells the runs of one sweep from another's.
        stopped VARCHAR Why the run ended. NULL if it was interrupted or is going on.
        settings JSON The flat settings that the run started with.
        """,
)

_STUDY = """
    study VARCHAR The name of one saved answer of rewind or whatif."""
_CHANCE = """
    replays INTEGER How many were played.
    solved INTEGER How many of those succeeded.
    low DOUBLE The lower end of the 95% interval of the chance.
    high DOUBLE Its upper end.
    """
#: Read from the findings beside a tape.
STUDY_TABLES = {
    "replays": table(
        "A row for each future that rewind or whatif played.",
        _STUDY
        + """
        arm VARCHAR scan, confirmation, with, or what it was without.
        generation INTEGER The last that had the run's own seed.
        seed BIGINT That of the later ones. Paired replays share it.
        solved BOOLEAN Whether it succeeded.
        evaluations BIGINT From generation 0, up to its success or its end.
        score DOUBLE Its champion's.
        """,
    ),
    "chances": table(
        "A row for each point that rewind scanned.",
        _STUDY + "\ngeneration INTEGER The one after which the replays began." + _CHANCE,
    ),
    "whatifs": table(
        "A row for each side of each answer of whatif.",
        _STUDY
        + """
        subject VARCHAR What was asked about.
        side VARCHAR with or without.
        p DOUBLE Of the difference between the two sides."""
        + _CHANCE,
    ),
}
#: Filled generation by generation.
TABLES = {
    "batches": table(
        "A row for each batch of events of one kind.",
        WHEN
        + """
        kind VARCHAR The kind of event.
        size INTEGER How many events, from seq on.
        """,
    ),
    "generations": table(
        "A row for each generation.",
        GENERATION
        + """
        size INTEGER Its genomes.
        best_fitness DOUBLE The best in this generation.
        mean_fitness DOUBLE The mean of those that are not NaN.
        nan_count INTEGER Genomes whose fitness is NaN.
        species_count INTEGER Living species.
        mean_nodes DOUBLE Node genes per genome. Inputs have none.
        mean_connections DOUBLE Connection genes per genome, disabled ones too.
        evaluations BIGINT In the run so far.
        mean_finite DOUBLE The mean fitness without NaN and the infinities.
        mean_enabled DOUBLE Enabled connections per genome.
        validation DOUBLE That of the fittest genome, if the task gives one.
        champion_score DOUBLE That by which the champion so far was chosen, as in champions.
        champion_size INTEGER Its neurons and enabled connections.
        """,
    ),
    "genomes": table(
        "A row for each genome.",
        GENOME
        + GENERATION
        + """
        origin VARCHAR founder, elite, clone, crossover, sample or offshoot (of an archived one).
        parent_id BIGINT The parent whose structure it has. NULL for a founder.
        mate_id BIGINT The other parent of a crossover.
        species_id INTEGER The species that it joined.
        fitness DOUBLE That of its kept attempt. NULL stands for NaN.
        solved BOOLEAN Whether that attempt solved the task.
        gain DOUBLE How much better its fitness is than its parent's. Under noise, on the same seed.
        changes INTEGER What could have caused that: its operators, a crossover, and tuning.
        node_count INTEGER Node genes. Inputs have none.
        connection_count INTEGER Connection genes, disabled ones too.
        """,
    ),
    "evaluations": table(
        "A row for each evaluation.",
        WHEN
        + GENOME
        + """
        attempt INTEGER 0, or the number of a tuning attempt.
        seed INTEGER What the task was given for its episodes.
        fitness DOUBLE NULL stands for NaN.
        solved BOOLEAN Whether it solved the task.
        validation DOUBLE A score that selection does not see, if the task gives one.
        kept BOOLEAN Whether the attempt became the genome.
        """,
    ),
    "rescorings": table(
        "A row for each evaluation on a further seed, under noise. They count as evaluations.",
        WHEN
        + GENOME
        + """
        nth INTEGER How many seeds the genome had had before.
        seed INTEGER What the task was given for its episodes.
        fitness DOUBLE On this seed. In genomes, fitness is the mean.
        """,
    ),
    "cases": table(
        "A row for each case of each genome, if the run selects by cases.",
        GENERATION
        + GENOME
        + """
        nth INTEGER The case's place in the list, from 0.
        value FLOAT NULL stands for NaN.
        """,
    ),
    "measures": table("A row for each measure of each genome that has any.", _LISTED),
    "objectives": table("A row for each objective of each genome that has any.", _LISTED),
    "rankings": table(
        "A row for each genome, in a search that keeps an archive.",
        GENERATION
        + GENOME
        + """
        score DOUBLE What selection saw: its novelty, or its place by fronts or by gain in its cell.
        """,
    ),
    "archive_entries": table(
        "A row for each genome that entered the archive.",
        WHEN
        + GENOME
        + """
        cell BIGINT In a map. Those of a grid are numbered in C order.
        """,
    ),
    "archive_points": table(
        "A row for each measure of those, or on a front each objective.", _LISTED
    ),
    "archive_evictions": table(
        "A row for each genome that left the archive.",
        WHEN
        + GENOME
        + """
        reason VARCHAR beaten (in its cell), dominated, crowded (out) or rejudged (by a new task).
        """,
    ),
    "maps": table(
        "A row for each run of MAP-Elites, and for each change of its offset.",
        WHEN
        + """
        cells BIGINT How many the map has.
        qd_offset DOUBLE What is taken off each elite's fitness in the qd_score.
        """,
    ),
    "metrics": table(
        "A row for each extra number that an evaluation returned.",
        GENERATION
        + GENOME
        + """
        attempt INTEGER As in evaluations.
        name VARCHAR The name that the fitness function gave it.
        value DOUBLE NULL stands for NaN.
        """,
    ),
    "generation_metrics": table(
        "A row for each of those names in each generation.",
        GENERATION
        + """
        name VARCHAR As in metrics.
        mean DOUBLE Of its finite values.
        of_fittest DOUBLE The value that the generation's fittest genome got.
        """,
    ),
    "tests": table(
        "A row for each uncounted test of a candidate for champion.",
        WHEN
        + GENOME
        + """
        seed INTEGER What the task was given for its episodes.
        score DOUBLE As the task defines it.
        solved BOOLEAN Whether it passed.
        """,
    ),
    "repeats": table(
        "A row for each uncounted score of a candidate for champion on another seed.",
        WHEN
        + GENOME
        + """
        seed INTEGER What the task was given for its episodes.
        fitness DOUBLE NULL stands for NaN.
        solved BOOLEAN Whether this one score would solve the task.
        validation DOUBLE If the task gives one.
        """,
    ),
    "noise": table(
        "A row for each run whose task is noisy, from when that was known.",
        WHEN
        + """
        genome_id BIGINT The genome that scored otherwise. NULL if the task said that it is noisy.
        earlier DOUBLE The fitness that those genes had before.
        later DOUBLE Their fitness this time.
        needs_repeats BOOLEAN Whether a single score solves nothing.
        """,
    ),
    "vetoes": table(
        "A row for each thing that a fork does without.",
        WHEN
        + """
        what VARCHAR mutation, innovation, species or action.
        subject BIGINT The mutation's genome, the innovation, or the species.
        detail INTEGER Which of the genome's mutations, from 0, or the code of a parameter.
        """,
    ),
    "rejudgings": table(
        "A row for each change of the goal or the objective.",
        WHEN
        + """
        goal DOUBLE The goal from this generation on, if there is one.
        new_objective BOOLEAN Whether the task changed, so that earlier scores mean something else.
        """,
    ),
    "champions": table(
        "A row for each new champion.",
        WHEN
        + GENOME
        + """
        merit VARCHAR evaluated, recent, repeated, tested, validated or solved.
        score DOUBLE That by which it was chosen: of a test, validation, repeats or its fitness.
        """,
    ),
    "mutations": table(
        "A row for each operator applied.",
        WHEN
        + GENOME
        + """
        operator VARCHAR Its name. initialise builds the founders.
        edit_count INTEGER How many gene edits it made.
        """,
    ),
    "operator_tallies": table(
        "A row for each operator in each generation of children, of which operator_yield is made.",
        GENERATION
        + """
        operator VARCHAR As in mutations, or crossover.
        births INTEGER Children that it was applied to.
        measured INTEGER Those of them that have a gain in genomes.
        improved INTEGER Those that beat their parent.
        gain DOUBLE The sum of their gains.
        births_alone INTEGER Births in which it was the only change.
        measured_alone INTEGER Those of them that have a gain.
        improved_alone INTEGER Those that beat their parent.
        """,
    ),
    "innovations": table(
        "A row for each innovation.",
        WHEN
        + """
        innovation INTEGER Its number, which for a node is also the node_id.
        kind VARCHAR connection or node.
        source INTEGER The node that the connection, or the one that was split, leads from.
        target INTEGER The node that it leads to.
        nth INTEGER How many nodes the genome already had from this split.
        genome_id BIGINT The first genome to have it.
        """,
    ),
    "speciations": table(
        "A row for each assignment of a genome to a species.",
        WHEN
        + GENOME
        + """
        species_id INTEGER The species that it joined or founded.
        representative_id BIGINT The genome that it was measured against.
        distance FLOAT At or above the threshold only if no more species were allowed.
        threshold FLOAT The one in force. NULL under a user's speciation, and inf for a sample.
        """,
    ),
    "species": table(
        "A row for each species in each generation.",
        GENERATION
        + """
        species_id INTEGER Unique within a run.
        parent_species_id INTEGER The species of its first member's parent.
        size INTEGER Its members.
        best_fitness DOUBLE The best of those.
        stagnation INTEGER Generations since it last beat its own record.
        """,
    ),
    "species_foundings": table(
        "A row for each species that was founded.",
        WHEN
        + """
        species_id INTEGER The new species.
        parent_species_id INTEGER The species of its first member's parent.
        genome_id BIGINT Its first member.
        """,
    ),
    "allotments": table(
        "A row for each species that breeds into a generation.",
        WHEN
        + """
        species_id INTEGER The parents' species.
        offspring INTEGER Its children, elites included.
        elites INTEGER Its unchanged copies.
        """,
    ),
    "species_endings": table(
        "A row for each species that ended.",
        WHEN
        + """
        species_id INTEGER The species.
        reason VARCHAR stagnant, outcompeted, emptied, refocused, restarted or vetoed.
        """,
    ),
    "meta_actions": table(
        "A row for each parameter that a controller set, and each allotment that its favour made.",
        WHEN
        + """
        species_id INTEGER NULL for the global value.
        parameter VARCHAR Its name, or offspring for an allotment.
        value DOUBLE A rate or favour holds from the next generation, and NULL unsets it.
        """,
    ),
    "parameters": table(
        "A row for each parameter that a controller holds, after each generation.",
        GENERATION
        + """
        parameter VARCHAR Its name.
        value DOUBLE For the next generation. Where species differ, the lower median of theirs.
        lowest DOUBLE Of any species.
        highest DOUBLE Of any species.
        """,
    ),
    "controller_steps": table(
        "A row for each number in a controller's step.",
        WHEN
        + """
        species_id INTEGER NULL for the step of the whole population.
        role VARCHAR input, hidden, time_constant, output or landmark.
        name VARCHAR That of the input or output, or the neuron's number.
        value DOUBLE An output is as the controller chose it, even if the rate is pinned.
        reward DOUBLE The step's: progress for each 100 evaluations, less the price of waste.
        """,
    ),
    "strategies": table(
        "A row for each gene of each evolution strategy in each generation.",
        WHEN
        + """
        species_id INTEGER The species that samples from it.
        gene INTEGER A connection's innovation, or for a bias the node_id.
        centre FLOAT The mean of the samples, for standardised inputs.
        step FLOAT Their standard deviation, in the same units.
        """,
    ),
    "input_moments": table(
        "A row for each input in each generation, if the run scales its inputs.",
        WHEN
        + """
        node_id INTEGER The input.
        count DOUBLE How many of its values the watched networks were given.
        mean DOUBLE Their mean.
        variance DOUBLE Their variance.
        """,
    ),
    "carriers": table(
        "A row for each innovation in each generation that has it.",
        GENERATION
        + """
        innovation INTEGER Its number.
        genomes INTEGER How many have the gene, enabled or not.
        """,
    ),
    "array_writes": table(
        "A row for each change to an array that a stage keeps.",
        WHEN
        + """
        name VARCHAR Its key in the stage's memory.
        element VARCHAR float, integer or boolean, or none if the array was deleted.
        shape JSON Its shape from now on. That of a single number is an empty list.
        value_count INTEGER How many of its values changed.
        """,
    ),
    "array_values": table(
        "A row for each value that was written to such an array.",
        WHEN
        + """
        name VARCHAR As in array_writes.
        position INTEGER Its place in the array, counted in C order.
        value DOUBLE NULL stands for NaN.
        """,
    ),
    "setting_changes": table(
        "A row for each setting changed on a resume or a fork.",
        WHEN
        + """
        key VARCHAR The setting.
        value JSON Its new value.
        """,
    ),
}

#: Made from the whole of `genomes`. They follow parent_id, the parent whose structure a child has.
ANCESTRY_TABLES = {
    "champion_line": table(
        "A row for the champion, and each of its ancestors.", GENERATION + GENOME
    ),
    "common_ancestors": table(
        "A row for each generation, with the most recent ancestor of all its genomes.",
        GENERATION
        + """
        ancestor_id BIGINT NULL while they stem from several founders, and once an archive has bred.
        ancestor_generation INTEGER When it lived.
        """,
    ),
    "descendants": table(
        "A row for each genome that has descendants ten generations on.",
        GENERATION
        + GENOME
        + """
        descendants INTEGER How many.
        """,
    ),
}

#: Read from the tape as a query runs, for just the genomes that it asks about.
GENE_TABLES = {
    "connections": table(
        "A row for each connection gene of each genome.",
        GENERATION
        + GENOME
        + """
        innovation INTEGER The gene's number.
        source INTEGER A node id. Inputs come first, from 0, and then outputs.
        target INTEGER A node id.
        weight FLOAT After any tuning.
        enabled BOOLEAN Whether the network uses it.
        """,
    ),
    "nodes": table(
        "A row for each node gene of each genome. Inputs have none.",
        GENERATION
        + GENOME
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
    "edits": table(
        "A row for each change to a gene: by a mutation, a crossover or a tuning attempt.",
        GENERATION
        + GENOME
        + """
        seq BIGINT The position on the tape of the event that it is part of.
        position INTEGER Its place among that event's edits, from 0.
        operator VARCHAR As in mutations, or crossover, or tuning.
        kept BOOLEAN False for a tuning attempt that was dropped.
        edit VARCHAR Such as set_weight, add_connection or set_activation.
        gene INTEGER An innovation, or a node_id.
        old_value FLOAT NULL if there was none. A removed connection's is its weight.
        new_value FLOAT NULL for a removal. An added connection's is its weight.
        old_name VARCHAR The activation, aggregation or kind that old_value stands for.
        new_name VARCHAR The one that new_value stands for.
        """,
    ),
}

"""An operator of your own:  evotape run xor --plugin examples/own_operator.py"""

import evotape


@evotape.operator(group="add_connection", weight=0.3)
def rewire(genome: evotape.GenomeEditor, random: evotape.Random) -> None:
    """Feed a connection from another input, and keep its weight."""
    if not genome.connections:
        return  # an operator that makes no edit is not logged
    old = random.choice(genome.connections)
    source = random.choice(genome.inputs)
    if genome.add_connection(source, old.target, old.weight) is not None:
        genome.remove_connection(old.innovation)

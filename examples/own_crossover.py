"""A crossover of your own:  evotape run xor --plugin examples/own_crossover.py"""

import evotape


@evotape.crossover
def union(child: evotape.GenomeEditor, mate: evotape.Genome, view: evotape.StageView) -> None:
    """Blend the weights that both parents have, and take over the mate's other genes too."""
    own = {link.innovation: link for link in child.connections}
    for node in mate.nodes:
        if node.kind != "output":
            child.add_neuron(node)  # nothing happens if the child has it
    nodes = {*child.inputs, *(node.id for node in child.nodes)}
    share = view.random.uniform()
    for link in mate.connections:
        if link.innovation in own:
            weight = own[link.innovation].weight
            child.set_weight(link.innovation, weight + share * (link.weight - weight))
        elif link.enabled and {link.source, link.target} <= nodes:
            child.add_connection(link.source, link.target, link.weight)  # unless it makes a loop

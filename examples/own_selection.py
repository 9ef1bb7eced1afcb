"""A selection of your own:  evotape run xor --plugin examples/own_selection.py"""

import evotape


@evotape.ranking
def small_is_beautiful(view: evotape.StageView):
    """Score each genome for selection. A gene costs more the longer the run has gone on."""
    view.memory["price"] = view.memory.get("price", 0.0) + 0.0001  # the tape keeps it
    return view.scores - view.memory["price"] * view.sizes


@evotape.selection
def tournament(view: evotape.SelectionView):
    """Each child's parents are the best two of five members of its species."""
    for species_id in view.children:
        entrants = view.random.sample(view.members[species_id], 5)
        entrants.sort(key=lambda row: -view.standing[row])
        yield entrants[:2]  # the first gives the child its structure

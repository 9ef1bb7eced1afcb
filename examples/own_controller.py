"""A rule of your own in the learned controller's place: search wider while nothing improves."""

import evotape


@evotape.controller
def impatient(view):
    heat = view.memory.get("heat", 0.0)
    view.memory["heat"] = heat = 0.8 * heat + 0.2 * view.inputs["stagnation"]
    yield evotape.Action("mutation_strength", 2 + 8 * heat)
    for species_id, species in view.species.items():
        yield evotape.Action("add_neuron_rate", 0.05 + 0.3 * species["stagnation"], species_id)


if __name__ == "__main__":
    result = evotape.run("parity-4", controller=impatient, seed=1)
    query = "select max(value) as most from meta_actions where parameter = 'mutation_strength'"
    print(f"solved: {result.solved}", evotape.sql(query, result.path))

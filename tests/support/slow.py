"""Networks, distance and the fold as their definitions read, in plain Python."""

import math
import statistics

import attrs
import numpy as np

from evotape.kernel.codes import Activation, Aggregation
from evotape.kernel.genes import Connection, Genome, Node


def _sigmoid(x):
    return 0.5 * (1 + math.tanh(x / 2))


ACTIVATIONS = {
    "identity": lambda x: x,
    "sigmoid": _sigmoid,
    "steep_sigmoid": lambda x: _sigmoid(4.9 * x),
    "tanh": math.tanh,
    "relu": lambda x: max(x, 0.0),
    "gaussian": lambda x: math.exp(-x * x),
    "sin": math.sin,
    "cos": math.cos,
    "abs": abs,
    "step": lambda x: float(x > 0),
    "clamped": lambda x: min(max(x, -1.0), 1.0),
    "sharp_sigmoid": lambda x: _sigmoid(5 * x),
    "sharp_tanh": lambda x: math.tanh(2.5 * x),
    "sharp_sin": lambda x: math.sin(5 * min(max(x, -12), 12)),
    "sharp_gaussian": lambda x: math.exp(-5 * min(abs(x), 3.4) ** 2),
    "elu": lambda x: x if x > 0 else math.expm1(x),
    "leaky_relu": lambda x: max(x, 0.005 * x),
    "selu": lambda x: 1.0507009873554805 * (x if x > 0 else 1.6732632423543772 * math.expm1(x)),
    "softplus": lambda x: math.log1p(math.exp(5 * min(x, 12))) / 5,
    "inverse": lambda x: 1 / x if x else 0.0,
    "log": lambda x: math.log(max(x, 1e-7)),
    "exp": lambda x: math.exp(min(max(x, -60), 60)),
    "hat": lambda x: max(1 - abs(x), 0.0),
    "square": lambda x: x * x,
    "cube": lambda x: x * x * x,
}
AGGREGATIONS = {
    "sum": sum,
    "product": math.prod,
    "mean": lambda terms: sum(terms) / len(terms) if terms else 0.0,
    "max": lambda terms: max(terms, default=0.0),
    "min": lambda terms: min(terms, default=0.0),
    "maxabs": lambda terms: max(terms, key=abs, default=0.0),
    "median": lambda terms: statistics.median(terms or [0.0]),
}


class SlowNetwork:
    def __init__(self, genome, inputs, defaults, recurrence="ordered"):
        self.genome, self.inputs, self.defaults = genome, inputs, defaults
        self.recurrence = recurrence
        self.nodes = {node.id: node for node in genome.nodes}
        self.values = dict.fromkeys(self.nodes, 0.0)

    def links_into(self, node_id):
        return [c for c in self.genome.connections if c.enabled and c.target == node_id]

    def next_value(self, node, values):
        def total(own):
            seen = values | {node.id: own}
            terms = [c.weight * seen[c.source] for c in self.links_into(node.id)]
            return AGGREGATIONS[node.aggregation](terms)

        x, bias = values[node.id], node.bias or 0.0
        if node.kind != "ltc":
            return ACTIVATIONS[node.activation](bias + node.response * total(x))
        for _ in range(6):
            f = _sigmoid(bias + total(x))
            x = (x + f * node.response / 6) / (1 + (1 / node.time_constant + f) / 6)
        return x

    def activate(self, row):
        self.values |= dict(enumerate(row))
        outputs = range(self.inputs, self.inputs + len(self.defaults))
        if self.recurrence in ("synchronous", "driven"):
            due = [
                n for n in self.genome.nodes if self.recurrence != "driven" or self.links_into(n.id)
            ]
            self.values |= {n.id: self.next_value(n, self.values) for n in due}
        else:
            started = set()

            def compute(node_id):
                if node_id in self.nodes and node_id not in started:
                    started.add(node_id)
                    for link in self.links_into(node_id):
                        compute(link.source)
                    self.values[node_id] = self.next_value(self.nodes[node_id], self.values)

            for output in outputs:
                compute(output)
        return [self.values.get(o, d) for o, d in zip(outputs, self.defaults, strict=True)]


def _distance_per_gene(a, b, species):
    def mean_gap(ours, theirs):
        gaps = [
            abs(x - y) if isinstance(x, float) else x != y
            for key in ours.keys() & theirs.keys()
            for x, y in zip(ours[key], theirs[key], strict=True)
        ]
        total = species.weight * sum(gaps) + species.disjoint * len(ours.keys() ^ theirs.keys())
        return total / max(len(ours), len(theirs), 1)

    nodes = (
        {
            n.id: (n.bias or 0.0, n.response, n.time_constant, n.activation, n.aggregation)
            for n in g.nodes
        }
        for g in (a, b)
    )
    links = ({c.innovation: (c.weight, c.enabled) for c in g.connections} for g in (a, b))
    return mean_gap(*nodes) + mean_gap(*links)


def distance(a, b, species):
    if species.per_gene:
        return _distance_per_gene(a, b, species)

    def weights(genome):
        biases = {("bias", n.id): n.bias for n in genome.nodes if n.bias is not None}
        return {("link", c.innovation): c.weight for c in genome.connections} | biases

    left, right = weights(a), weights(b)
    horizon = min(max((c.innovation for c in g.connections), default=-1) for g in (a, b))
    unmatched = left.keys() ^ right.keys()
    excess = sum(kind == "link" and number > horizon for kind, number in unmatched)
    gaps = [abs(left[key] - right[key]) for key in left.keys() & right.keys()]
    larger = max(len(left), len(right), 1)
    divisor = larger if larger >= species.normalise_from else 1
    structure = species.excess * excess + species.disjoint * (len(unmatched) - excess)
    return structure / divisor + species.weight * (sum(gaps) / len(gaps) if gaps else 0.0)


def _mean(a, b):
    return float(np.float32((a + b) / 2))


def cross(child_id, parent, mate, inheritance):
    """The child that a crossover's record describes."""
    marks = iter(inheritance)
    mate_nodes = {node.id: node for node in mate.nodes}
    mate_links = {link.innovation: link for link in mate.connections}
    nodes, links = [], []
    for node in parent.nodes:
        mark = next(marks)
        taken = mate_nodes[node.id] if mark & 1 else node
        if mark & 4 and None not in (node.bias, mate_nodes[node.id].bias):
            taken = attrs.evolve(taken, bias=_mean(node.bias, mate_nodes[node.id].bias))
        nodes.append(taken)
    for link, mark in zip(parent.connections, marks, strict=True):
        weight = mate_links[link.innovation].weight if mark & 5 else link.weight
        weight = _mean(weight, link.weight) if mark & 4 else weight
        links.append(attrs.evolve(link, weight=weight, enabled=bool(mark & 2)))
    return Genome(child_id, tuple(nodes), tuple(links))


def edited(genome, row, ends, first_hidden, generation, activations):
    """The genome after a mutation or tuning event. `ends` maps innovations to their two nodes."""
    nodes = {node.id: node for node in genome.nodes}
    links = {link.innovation: link for link in genome.connections}

    def set_node(node_id, touch, **values):
        nodes[node_id] = attrs.evolve(
            nodes[node_id], **values, **{"changed": generation} if touch else {}
        )

    for edit, gene, value in zip(row["edit"], row["gene"], row["value"], strict=True):
        if edit in ("add_connection", "remove_connection", "set_enabled"):
            set_node(ends[gene][1], True)
        match edit:
            case "add_connection":
                links[gene] = Connection(gene, *ends[gene], value, True)
            case "remove_connection":
                del links[gene]
            case "set_weight":
                links[gene] = attrs.evolve(links[gene], weight=value)
            case "set_enabled":
                links[gene] = attrs.evolve(links[gene], enabled=bool(value))
            case "add_node":
                kind, activation = "hidden" if gene >= first_hidden else "output", int(value)
                name = activations[activation]
                nodes[gene] = Node(gene, kind, name, "sum", None, 1.0, 1.0, generation)
            case "remove_node":
                del nodes[gene]
            case "set_bias":
                set_node(gene, nodes[gene].bias is None, bias=value)
            case "remove_bias":
                set_node(gene, True, bias=None)
            case "set_response" | "set_time_constant":
                set_node(gene, False, **{edit.removeprefix("set_"): value})
            case "set_kind":
                set_node(gene, True, kind={2: "hidden", 3: "ltc"}[value])
            case "set_activation":
                set_node(gene, True, activation=activations[int(value)])
            case "set_aggregation":
                set_node(gene, True, aggregation=Aggregation.labels()[int(value)])
    return Genome(
        genome.id, *(tuple(genes[key] for key in sorted(genes)) for genes in (nodes, links))
    )


def shifted(genome, toward, away, scale, limit):
    """The genome after it has moved by the gap between two others."""

    def numbers(each):
        biases = {node.id: node.bias for node in each.nodes if node.bias is not None}
        return biases | {link.innovation: link.weight for link in each.connections}

    own, high, low = map(numbers, (genome, toward, away))
    for gene in own.keys() & high.keys() & low.keys():
        moved = own[gene] + scale * (high[gene] - low[gene])
        own[gene] = float(np.float32(min(max(moved, -limit), limit)))
    nodes = (attrs.evolve(node, bias=own.get(node.id)) for node in genome.nodes)
    links = (
        attrs.evolve(c, weight=own[c.innovation]) if c.enabled else c for c in genome.connections
    )
    return Genome(genome.id, tuple(nodes), tuple(links))


def sampled(genome, strategy, noise):
    """In a run that does not scale its inputs. The centre has no noise."""
    noise = noise or [0] * len(strategy["gene"])
    drawn = zip(strategy["gene"], strategy["centre"], strategy["step"], noise, strict=True)
    values = {gene: float(np.float32(centre + step * (n / 4))) for gene, centre, step, n in drawn}
    nodes = (attrs.evolve(n, bias=values.get(n.id)) for n in genome.nodes)
    links = (attrs.evolve(c, weight=values.get(c.innovation, c.weight)) for c in genome.connections)
    return Genome(genome.id, tuple(nodes), tuple(links))


class SlowFold:
    """Follows the genomes of a run through its events, one row at a time."""

    def __init__(self):
        self.genomes, self.trials, self.ends, self.operators = {}, {}, {}, []
        self.generation, self.first_hidden = 0, 0
        self.strategies, self.noise = {}, []
        self.activations = dict(enumerate(Activation.labels()))
        self.mutations = []  # the operator, and the genome before and after

    def take(self, batch):
        for at in range(len(batch)):
            self.take_row(batch.kind, batch.row(at))

    def take_row(self, kind, row):
        genome_id = row.get("genome_id")
        context = (self.ends, self.first_hidden, self.generation, self.activations)
        match kind:
            case "run_started":
                self.first_hidden = row["inputs"] + row["outputs"]
            case "genome_born" if row["origin"] == "crossover":
                parents = self.genomes[row["parent_id"]], self.genomes[row["mate_id"]]
                self.genomes[genome_id] = cross(genome_id, *parents, row["inheritance"])
            case "genome_born":
                parent = self.genomes.get(row["parent_id"], Genome(-1, (), ()))
                self.genomes[genome_id] = attrs.evolve(parent, id=genome_id)
            case "innovation_assigned":
                self.ends[row["innovation"]] = row["source"], row["target"]
            case "operator_named":
                self.operators.append(row["name"])
            case "strategy_set":
                self.strategies[row["species_id"]] = row
            case "weights_sampled":
                self.noise = row["noise"] if row["sign"] == 1 else self.noise
                strategy = self.strategies[row["species_id"]]
                noise = [row["sign"] * each for each in self.noise] if row["sign"] else None
                self.genomes[genome_id] = sampled(self.genomes[genome_id], strategy, noise)
            case "genome_mutated":
                before = self.genomes[genome_id]
                self.genomes[genome_id] = after = edited(before, row, *context)
                self.mutations.append((self.operators[row["operator"]], before, after))
            case "weights_shifted":
                before, pair = self.genomes[genome_id], (row["toward_id"], row["away_id"])
                after = shifted(
                    before, *(self.genomes[each] for each in pair), row["scale"], row["limit"]
                )
                self.genomes[genome_id] = after
                self.mutations.append((self.operators[row["operator"]], before, after))
            case "activation_defined":
                self.activations[128 + len(self.activations) - len(Activation)] = row["name"]
            case "genome_tuned":
                self.trials[genome_id] = edited(self.genomes[genome_id], row, *context)
            case "genome_evaluated" if row["attempt"] and row["kept"]:
                self.genomes[genome_id] = self.trials[genome_id]
            case "generation_committed":
                self.generation += 1

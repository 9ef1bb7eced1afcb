"""One network, apart from any run: what a saved network's JSON holds."""

import graphlib
import json
import sys
from typing import Any

import attrs
import numpy as np

from ..codes import Aggregation, NodeKind, Operation, Recurrence
from ..errors import SettingError
from ..genes import Genes, Genome
from ..genes.formulas import Formula, Formulas, Term, activation_codes
from ..limits import OWN_ACTIVATIONS_MAX, PORTS_MAX, TERMS_MAX
from ..networks.network import GenomeSelection, Network, Networks
from ..numeric.arrays import Array
from ..settings.checks import flag, list_of, number, one_of, whole
from ..state import Setup
from .saved_json import read_saved

FORMAT = "evotape-network"
#: Version 2 adds `activations`. A network without any is written as version 1, for older releases.
VERSION = 2
_GENES_IN_A_FILE_MAX = 1_000_000
_FLOAT32_MAX = float(np.finfo(np.float32).max)
_value = number(-_FLOAT32_MAX, _FLOAT32_MAX)
_id = whole(0, 2**31 - 1)


@attrs.frozen(eq=False)
class SavedNetwork:
    """Hidden neurons are numbered on from the outputs, in their old order."""

    inputs: int
    output_defaults: Array
    recurrence: Recurrence  # never NONE, which steps as ORDERED does
    genes: Genes
    #: How the task turns data into inputs and outputs into answers, and any substrate.
    context: dict[str, Any]
    formulas: Formulas = ()  # of its own activations

    @classmethod
    def of(cls, network: Network) -> "SavedNetwork":
        alone = network.alone()
        programs, formulas = alone.programs, alone.genomes.formulas
        recurrence = Recurrence(programs.recurrence) or Recurrence.ORDERED
        plain = _plain(
            network.genome, programs.inputs, programs.output_defaults, recurrence, formulas
        )
        return cls.from_plain(plain | {"context": dict(network.context)})

    @classmethod
    def from_json(cls, text: str | bytes) -> "SavedNetwork":
        plain = read_saved(text, "a saved network", FORMAT, VERSION)
        try:
            return cls.from_plain(plain)
        except KeyError as error:
            raise SettingError(f"the key {error} is missing") from None

    @property
    def genome(self) -> Genome:
        return Genome.of(0, self.genes, 0, self.formulas)

    def to_json(self) -> str:
        plain = _plain(
            self.genome, self.inputs, self.output_defaults, self.recurrence, self.formulas
        )
        return json.dumps(plain | {"context": self.context}, indent=1, allow_nan=False)

    def network(self) -> Network:
        setup = Setup(self.inputs, len(self.output_defaults), False, self.recurrence)
        genomes = GenomeSelection(self.genes, np.zeros(1, np.int64), 0, formulas=self.formulas)
        network = Networks.build(genomes, setup, self.output_defaults)[0]
        network.context = self.context
        return network

    def check_fits(self, setup: Setup) -> None:
        """Refuse a run in which this network would not compute what it does now."""
        sizes = self.inputs, len(self.output_defaults)
        if sizes != (setup.inputs, setup.outputs):
            raise SettingError(
                f"the saved network has {sizes[0]} inputs and {sizes[1]} outputs, "
                f"and the task has {setup.inputs} and {setup.outputs}"
            )
        if self.recurrence != (setup.recurrence or Recurrence.ORDERED) or (
            setup.recurrence == Recurrence.NONE and self._has_loop()
        ):
            needed = self.recurrence.name.lower()
            raise SettingError(f"the saved network needs --set constraints.recurrence={needed}")

    def _has_loop(self) -> bool:
        order = graphlib.TopologicalSorter[int]()
        for source, target in self.genes.connections[["source", "target"]].tolist():
            order.add(target, source)
        try:
            order.prepare()
        except graphlib.CycleError:
            return True
        return False

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "SavedNetwork":
        inputs = whole(1, PORTS_MAX)("inputs", plain["inputs"])
        read_defaults = list_of(number(-1e300, 1e300), 1, PORTS_MAX - inputs)
        defaults = np.array(read_defaults("output_defaults", plain["output_defaults"]))
        rows = list_of(_table, 0, _GENES_IN_A_FILE_MAX)
        nodes, links = rows("nodes", plain["nodes"]), rows("connections", plain["connections"])
        formulas = _formulas(_table("activations", plain.get("activations", {})))
        genes = _genes(nodes, links, inputs, inputs + len(defaults), formulas)
        context = _table("context", plain.get("context", {}))
        recurrence = Recurrence(_code(Recurrence, "recurrence", plain)) or Recurrence.ORDERED
        return cls(inputs, defaults, recurrence, genes, context, formulas)


def _plain(
    genome: Genome, inputs: int, defaults: Array, recurrence: Recurrence, formulas: Formulas
) -> dict[str, Any]:
    def fields(gene: Any) -> dict[str, Any]:
        return attrs.asdict(
            gene, filter=lambda field, _: field.name not in ("changed", "innovation")
        )

    used = {node.activation for node in genome.nodes}
    own = {
        name: [[term.operation.name.lower(), *term[1:]] for term in terms]
        for name, terms in formulas
        if name in used
    }
    return {
        "format": FORMAT,
        "version": VERSION if own else 1,
        "inputs": inputs,
        "output_defaults": defaults.tolist(),
        "recurrence": recurrence.name.lower(),
        "nodes": list(map(fields, genome.nodes)),
        "connections": list(map(fields, genome.connections)),
        **({"activations": own} if own else {}),
    }


def _table(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise SettingError(f"{key} must hold objects, not {value!r:.60}")
    return value


def _code(codes: Any, key: str, row: dict[str, Any]) -> int:
    return codes[one_of(codes.labels())(key, row[key]).upper()]  # type: ignore[no-any-return]


def _formulas(by_name: dict[str, Any]) -> Formulas:
    def term(key: str, row: Any) -> Term:
        operation, *operands, constant = list_of(lambda _, each: each, 5, 5)(key, row)
        code = Operation(_code(Operation, key, {key: operation}))
        first, second, third = (_id(key, each) for each in operands)
        return Term(
            code,
            first,
            second,
            third,
            number(-sys.float_info.max, sys.float_info.max)(key, constant),
        )

    if len(by_name) > OWN_ACTIVATIONS_MAX:
        raise SettingError(f"a network may have {OWN_ACTIVATIONS_MAX} activations of its own")
    read_terms = list_of(term, 1, TERMS_MAX)
    formulas = tuple(
        Formula(key, read_terms(f"activations.{key}", by_name[key])) for key in by_name
    )
    for formula in formulas:
        if problem := formula.problem():
            raise SettingError(problem)
    return formulas


def _genes(nodes: Any, links: Any, inputs: int, first_hidden: int, formulas: Formulas) -> Genes:
    activations = activation_codes(formulas)
    genes = Genes.with_room(1, len(nodes), len(links))
    genes.node_offsets[1], genes.connection_offsets[1] = len(nodes), len(links)
    ids: dict[int, int] = {}
    next_hidden = first_hidden
    for at, node in enumerate(sorted(nodes, key=lambda node: _id("a node's id", node["id"]))):
        old, kind = int(node["id"]), _code(NodeKind, "kind", node)
        fits = (
            kind in (NodeKind.HIDDEN, NodeKind.LTC)
            if old >= first_hidden
            else kind == NodeKind.OUTPUT
        )
        if old < inputs or old in ids or not fits:
            raise SettingError(f"node {old} is listed twice, or its id does not fit its kind")
        ids[old] = min(old, next_hidden)
        next_hidden += old >= first_hidden
        genes.nodes[at] = (
            ids[old],
            0.0 if node["bias"] is None else _value("bias", node["bias"]),
            _value("response", node["response"]),
            number(1e-30, _FLOAT32_MAX)("time_constant", node["time_constant"]),
            0,
            kind,
            activations[one_of(activations)("activation", node["activation"])],
            _code(Aggregation, "aggregation", node),
            node["bias"] is not None,
        )
    pairs = set()
    for at, link in enumerate(links):
        source, target = pair = _id("source", link["source"]), _id("target", link["target"])
        if target not in ids or not (source < inputs or source in ids) or pair in pairs:
            raise SettingError(f"the connection {pair} is listed twice, or lacks one of its nodes")
        pairs.add(pair)
        values = _value("weight", link["weight"]), flag("enabled", link["enabled"])
        genes.connections[at] = (next_hidden + at, ids.get(source, source), ids[target], *values)
    return genes.sealed()

"""The rows of the gene tables for one generation, in order of genome, as columns."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np

from ...kernel.codes import Aggregation, Edit, NodeKind, Origin
from ...kernel.fold.births import GenomeBorn
from ...kernel.fold.evaluation import GenomeEvaluated, GenomeTuned
from ...kernel.fold.mutations import GenomeMutated, edits_of, run_facts
from ...kernel.genes import CONNECTION, NODE, Genes, NodeGene
from ...kernel.genes.edits import (
    ABSENT,
    Draft,
    Edits,
    Extent,
    apply_edits,
    describe_run,
    find_connection,
    find_node,
    load,
)
from ...kernel.genes.formulas import activation_names
from ...kernel.numeric.arrays import Array
from ...kernel.numeric.jit import as_int, compiled, inlined
from ...kernel.state import State
from ...replay.read.reader import Transition
from .columns import Coded, Columns
from .rows import batches_of

_REMOVALS = (Edit.REMOVE_CONNECTION, Edit.REMOVE_NODE, Edit.REMOVE_BIAS)
#: What a crossover can change of a gene.
_NODE_FIELDS = {
    "bias": Edit.SET_BIAS,
    "response": Edit.SET_RESPONSE,
    "time_constant": Edit.SET_TIME_CONSTANT,
    "kind": Edit.SET_KIND,
    "activation": Edit.SET_ACTIVATION,
    "aggregation": Edit.SET_AGGREGATION,
}
_CONNECTION_FIELDS = {"weight": Edit.SET_WEIGHT, "enabled": Edit.SET_ENABLED}
_COLUMNS = ("genome_id", "seq", "operator", "kept", "edit", "gene", "old_value", "new_value")


def connection_rows(transition: Transition) -> Columns:
    genes, ids = transition.after.population.genes, transition.after.population.ids
    columns = {name: genes.connections[name] for name in CONNECTION.names or ()}
    return {"genome_id": ids.repeat(genes.connection_counts), **columns}


def node_rows(transition: Transition) -> Columns:
    genes, ids = transition.after.population.genes, transition.after.population.ids
    nodes = genes.nodes
    return {
        "genome_id": ids.repeat(genes.node_counts),
        "node_id": nodes["id"],
        "kind": Coded(nodes["kind"], NodeKind.labels()),
        "activation": Coded(nodes["activation"], _activation_labels(transition.after)),
        "aggregation": Coded(nodes["aggregation"], Aggregation.labels()),
        "bias": _field(nodes, "bias"),
        **{name: nodes[name] for name in ("response", "time_constant", "changed")},
    }


def edit_rows(transition: Transition) -> Columns:
    parts = [np.broadcast_arrays(*part) for part in _edit_parts(transition)]
    rows = {name: np.concatenate(each) for name, *each in zip(_COLUMNS, *parts, strict=True)}
    order = np.lexsort((rows["seq"], rows["genome_id"]))
    rows = {name: values[order] for name, values in rows.items()}
    starts = np.flatnonzero(np.diff(rows["seq"], prepend=-1))
    rows["position"] = np.arange(len(order)) - starts.repeat(np.diff(starts, append=len(order)))
    edit = rows["edit"]
    rows["new_value"] = np.where(np.isin(edit, _REMOVALS), np.nan, rows["new_value"])
    return rows | {
        "operator": Coded(rows["operator"], (*transition.after.operators, "crossover", "tuning")),
        "edit": Coded(edit, Edit.labels()),
        "old_name": _names(edit, rows["old_value"], transition.after),
        "new_name": _names(edit, rows["new_value"], transition.after),
    }


def _edit_parts(transition: Transition) -> Iterator[tuple[Any, ...]]:
    """Groups of edits, each a tuple in the order of _COLUMNS."""
    crossover = len(transition.after.operators)
    for folded, following in itertools.pairwise(batches_of(transition)):
        batch, seq = folded.spelled_out(), folded.before.events
        if isinstance(batch, GenomeMutated | GenomeTuned):
            if isinstance(batch, GenomeMutated):
                by: tuple[Any, Any] = batch.operator.repeat(batch.length), True
            else:
                by = crossover + 1, cast(GenomeEvaluated, following.batch).kept.repeat(batch.length)
            edits = batch.edit, batch.gene, _old_values(folded.before, batch), batch.value
            yield (
                batch.genome_id.repeat(batch.length),
                folded.seqs.repeat(batch.length),
                *by,
                *edits,
            )
        elif isinstance(batch, GenomeBorn):
            for child, *changes in _crossed(folded.after):
                yield batch.genome_id[child], seq + child, crossover, True, *changes


def _crossed(state: State) -> Iterator[tuple[Array, ...]]:
    """How newborn genomes differ from their parents, whose structure they have."""
    children, parents = state.population.genes, state.parents.genes
    parent = state.population.parent_id - state.parents.first_id
    for theirs, starts, ours, offsets, key, fields in (
        (
            parents.nodes,
            parents.node_offsets,
            children.nodes,
            children.node_offsets,
            "id",
            _NODE_FIELDS,
        ),
        (
            parents.connections,
            parents.connection_offsets,
            children.connections,
            children.connection_offsets,
            "innovation",
            _CONNECTION_FIELDS,
        ),
    ):
        child = np.arange(len(parent)).repeat(np.diff(offsets))
        crossed = np.flatnonzero(state.population.origin[child] == Origin.CROSSOVER.value)
        child, ours = child[crossed], ours[crossed]
        inherited = theirs[starts[parent[child]] + crossed - offsets[child]]
        for name, edit in fields.items():
            old, new = _field(inherited, name), _field(ours, name)
            at = np.flatnonzero((old != new) & ((old == old) | (new == new)))
            edits = np.where(new[at] == new[at], edit, Edit.REMOVE_BIAS)
            yield child[at], edits, ours[key][at], old[at], new[at]


def _field(genes: Array, name: str) -> Array:
    values = genes[name].astype(np.float32)
    return np.where(genes["has_bias"], values, np.nan) if name == "bias" else values


def _activation_labels(state: State) -> tuple[str, ...]:
    """By code. Those between the built-in activations and the run's own are unused."""
    names = activation_names(state.population.formulas)
    return tuple(names.get(code, "") for code in range(max(names) + 1))


def _names(edit: Array, values: Array, state: State) -> Coded:
    """The activation, aggregation or kind that each value stands for, or None."""
    labels: list[Any] = [None]
    codes = np.zeros(len(edit), np.int64)
    for edits, named in (
        ((Edit.ADD_NODE, Edit.REMOVE_NODE, Edit.SET_ACTIVATION), _activation_labels(state)),
        ((Edit.SET_AGGREGATION,), Aggregation.labels()),
        ((Edit.SET_KIND,), NodeKind.labels()),
    ):
        at = np.isin(edit, edits) & ~np.isnan(values)
        codes[at] = len(labels) + values[at]
        labels += named
    return Coded(codes, tuple(labels))


def _old_values(state: State, batch: GenomeMutated | GenomeTuned) -> Array:
    population, old = state.population, np.empty(len(batch.edit), np.float32)
    genes = population.genes
    nodes, connections = (len(each) + len(old) for each in (genes.nodes, genes.connections))
    draft = Draft(np.empty(nodes, NODE), np.empty(connections, CONNECTION), Extent.new())
    describe_run(draft.extent, run_facts(state))
    edits = edits_of(batch)
    _look_before_each(draft, genes, population.first_id, edits, state.registry.rows, old)
    return old


@compiled
def _look_before_each(
    draft: Draft, genes: Genes, first_id: int, edits: Edits, innovations: Array, old: Array
) -> None:
    """The edits have been folded once already, so they are known to fit."""
    at = 0
    for row in range(len(edits.genome_id)):
        if row == 0 or edits.genome_id[row] != edits.genome_id[row - 1]:
            load(draft, genes, edits.genome_id[row] - first_id)
        for _ in range(edits.length[row]):
            old[at] = _value_of(draft, as_int(edits.edit[at]), as_int(edits.gene[at]))
            apply_edits(draft, edits, at, at + 1, innovations)
            at += 1


@inlined
def _value_of(draft: Draft, edit: int, gene: int) -> float:
    if edit == Edit.SET_WEIGHT or edit == Edit.REMOVE_CONNECTION or edit == Edit.SET_ENABLED:
        link = draft.connections[find_connection(draft, gene)]
        return np.float64(link.enabled) if edit == Edit.SET_ENABLED else np.float64(link.weight)
    at = ABSENT if edit == Edit.ADD_CONNECTION else find_node(draft, gene)
    return np.nan if at == ABSENT else _value_of_node(draft.nodes[at], edit)


@inlined
def _value_of_node(node: NodeGene, edit: int) -> float:
    if edit == Edit.SET_BIAS or edit == Edit.REMOVE_BIAS:
        return np.float64(node.bias) if node.has_bias else np.nan
    if edit == Edit.SET_RESPONSE or edit == Edit.SET_TIME_CONSTANT:
        return np.float64(node.response if edit == Edit.SET_RESPONSE else node.time_constant)
    if edit == Edit.SET_KIND or edit == Edit.SET_AGGREGATION:
        return np.float64(node.kind if edit == Edit.SET_KIND else node.aggregation)
    return np.float64(node.activation)


GENE_ROWS: dict[str, Callable[[Transition], Columns]] = {
    "connections": connection_rows,
    "nodes": node_rows,
    "edits": edit_rows,
}

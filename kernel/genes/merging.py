"""Making one genome's change in another, and the edits between two. It is for a few genomes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .. import limits
from ..codes import Edit, NodeKind
from ..numeric.arrays import Array, copy_of
from . import Genes

#: The edit that sets each field of a node. A bias is apart, as a node may have none.
_NODE_EDITS = {
    "kind": Edit.SET_KIND,
    "activation": Edit.SET_ACTIVATION,
    "aggregation": Edit.SET_AGGREGATION,
    "response": Edit.SET_RESPONSE,
    "time_constant": Edit.SET_TIME_CONSTANT,
}


class Change(NamedTuple):
    """One genome, before and after one cause."""

    cause: str  # an operator, crossover or tuning
    before: Genes
    after: Genes
    seq: int  # of its event

    @property
    def added(self) -> list[int]:
        """The innovations that it brought."""
        return sorted(numbers_of(self.after) - numbers_of(self.before))


def numbers_of(genes: Genes) -> set[int]:
    return {*genes.nodes["id"].tolist(), *genes.connections["innovation"].tolist()}


def with_changes(genes: Genes, changes: Iterable[Change], inputs: int) -> Genes:
    """A weight moves as far as it did in each change.

    What needs a gene that is absent is left out.
    """
    nodes, links = genes.nodes, genes.connections
    for _, before, after, _ in changes:
        nodes = _merged(nodes, before.nodes, after.nodes, "id", "bias")
        links = _merged(links, before.connections, after.connections, "innovation", "weight")
    return _whole(nodes, links, inputs)


def without_gene(genes: Genes, number: int, inputs: int) -> Genes:
    nodes, links = genes.nodes, genes.connections
    return _whole(nodes[nodes["id"] != number], links[links["innovation"] != number], inputs)


def _whole(nodes: Array, links: Array, inputs: int) -> Genes:
    """One genome, without the connections that lack an end."""
    has_source = (links["source"] < inputs) | np.isin(links["source"], nodes["id"])
    links = links[has_source & np.isin(links["target"], nodes["id"])]
    return Genes(
        copy_of(nodes), np.array([0, len(nodes)]), links, np.array([0, len(links)])
    ).sealed()


def _merged(rows: Array, before: Array, after: Array, key: str, value: str) -> Array:
    kept = ~np.isin(rows[key], np.setdiff1d(before[key], after[key]))
    is_new = ~np.isin(after[key], before[key]) & ~np.isin(after[key], rows[key])
    rows, shared = rows[kept], np.intersect1d(np.intersect1d(before[key], after[key]), rows[key])
    at = rows[key].searchsorted(shared)
    own, old, new = rows[at], *(each[each[key].searchsorted(shared)] for each in (before, after))
    moved = own[value] + (new[value].astype(np.float64) - old[value])
    moved = np.where(
        own[value] == old[value], new[value], moved.clip(-limits.WEIGHT_MAX, limits.WEIGHT_MAX)
    )
    for field in rows.dtype.names or ():
        rows[field][at] = (
            moved if field == value else np.where(old[field] == new[field], own[field], new[field])
        )
    if "has_bias" in (rows.dtype.names or ()):
        rows["has_bias"] |= rows["bias"] != 0
    rows = np.concatenate([rows, after[is_new]])
    return rows[rows[key].argsort(kind="stable")]


def edits_between(old: Genes, new: Genes) -> list[tuple[Edit, int, float]]:
    """Those that turn one genome into the other, in an order in which each is possible."""
    gone = numbers_of(old) - numbers_of(new)
    edits = [
        (Edit.REMOVE_CONNECTION, each, 0.0)
        for each in old.connections["innovation"].tolist()
        if each in gone
    ]
    edits += [(Edit.REMOVE_NODE, each, 0.0) for each in old.nodes["id"].tolist() if each in gone]
    nodes = dict(zip(old.nodes["id"].tolist(), old.nodes, strict=True))
    for number, node in zip(new.nodes["id"].tolist(), new.nodes, strict=True):
        was = nodes.get(number)
        if was is None:
            edits.append((Edit.ADD_NODE, number, float(node["activation"])))
        for field, edit in _NODE_EDITS.items():
            is_settable = field != "kind" or node["kind"] != NodeKind.OUTPUT
            if is_settable and (was is None or was[field] != node[field]):
                edits.append((edit, number, float(node[field])))
        if was is None or (was["has_bias"], was["bias"]) != (node["has_bias"], node["bias"]):
            edits.append(
                (
                    Edit.SET_BIAS if node["has_bias"] else Edit.REMOVE_BIAS,
                    number,
                    float(node["bias"]),
                )
            )
    links = {
        number: (weight, enabled) for number, _, _, weight, enabled in old.connections.tolist()
    }
    for number, _, _, weight, enabled in new.connections.tolist():
        had, was_enabled = links.get(number, (None, 1))
        if had != weight:
            edits.append((Edit.ADD_CONNECTION if had is None else Edit.SET_WEIGHT, number, weight))
        if was_enabled != enabled:
            edits.append((Edit.SET_ENABLED, number, float(enabled)))
    return edits

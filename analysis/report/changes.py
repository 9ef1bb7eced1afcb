"""How one genome differs from another, in words, with the largest change first."""

import math
from collections.abc import Callable
from typing import NamedTuple

import attrs

from ...kernel.genes import Connection, Genome, Node

Gene = Node | Connection


class Change(NamedTuple):
    gene: int
    words: str
    size: float  # by how much a value moved. That of a neuron's coming, going or function is inf
    is_structural: bool


def changes_between(before: Genome, after: Genome, name: Callable[[int], str]) -> list[Change]:
    old, new = genes_of(before), genes_of(after)
    changes = []
    for number, gene in sorted((old | new).items()):
        if old.get(number) != new.get(number):
            is_link = isinstance(gene, Connection)
            what = f"{name(gene.source)} → {name(gene.target)}" if is_link else name(number)  # type: ignore[union-attr]
            if number in old and number in new:
                words, size, is_structural = _difference(old[number], gene)
            else:
                words = f"{'added' if number in new else 'removed'}, with {_values(gene)}"
                size, is_structural = _size(gene), True
            changes.append(Change(number, f"{what}: {words}", size, is_structural))
    return sorted(changes, key=lambda change: -change.size)


def genes_of(genome: Genome) -> dict[int, Gene]:
    nodes = {node.id: attrs.evolve(node, changed=0) for node in genome.nodes}
    return {**nodes, **{link.innovation: link for link in genome.connections}}


def _values(gene: Gene) -> str:
    if isinstance(gene, Connection):
        return f"weight {gene.weight:.3g}" + ", disabled" * (not gene.enabled)
    function = "ltc" if gene.kind == "ltc" else gene.activation
    return function + ("" if gene.bias is None else f" and bias {gene.bias:.3g}")


def _size(gene: Gene) -> float:
    return abs(gene.weight) if isinstance(gene, Connection) else math.inf


def _difference(old: Gene, new: Gene) -> tuple[str, float, bool]:
    words, sizes, is_structural = [], [], False
    for (field, was), now in zip(attrs.asdict(old).items(), attrs.astuple(new), strict=True):
        if was == now:
            continue
        if isinstance(now, bool | str):
            is_structural = True
            words.append({True: "enabled", False: "disabled"}.get(now, f"{was} to {now}"))  # type: ignore[arg-type]
            sizes.append(_size(new))
            continue
        sizes.append(abs((now or 0) - (was or 0)))
        if None in (was, now):
            words.append(
                f"{field} {now:.3g} added" if was is None else f"{field} {was:.3g} removed"
            )
        else:
            digits = next((n for n in range(3, 9) if f"{was:.{n}g}" != f"{now:.{n}g}"), 9)
            words.append(f"{field} {was:.{digits}g} to {now:.{digits}g}")
    return ", ".join(words), max(sizes), is_structural

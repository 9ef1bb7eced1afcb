"""Questions about a genome's connections, given as pairs of node keys."""

from collections.abc import Collection, Iterable

Pairs = Iterable[tuple[int, int]]


def _upstream(ends: Iterable[int], connections: Pairs) -> set[int]:
    """These nodes, and all from which a path leads to one of them."""
    found, pairs = set(ends), list(connections)
    while more := {source for source, target in pairs if target in found} - found:
        found |= more
    return found


def creates_cycle(connections: Pairs, test: tuple[int, int]) -> bool:
    return test[1] in _upstream([test[0]], connections)


def required_for_output(
    inputs: Collection[int], outputs: Iterable[int], connections: Pairs
) -> set[int]:
    return _upstream(outputs, connections) - set(inputs)


def feed_forward_layers(
    inputs: Collection[int], outputs: Iterable[int], connections: Pairs
) -> tuple[list[set[int]], set[int]]:
    """The layers, and all the nodes that are needed. One that waits on a loop is in no layer."""
    pairs = list(connections)
    required = required_for_output(inputs, outputs, pairs)
    layers, done = list[set[int]](), set(inputs)
    while layer := required - done - {target for source, target in pairs if source not in done}:
        layers.append(layer)
        done |= layer
    return layers, required

"""One step of a network as an ONNX model, from a table's columns or to an environment's action."""

import json
from typing import Any

import numpy as np

from ...kernel.errors import SettingError
from ...kernel.formats.cells import label_key
from ...kernel.formats.table_encoding import Encoding, Feature
from ...kernel.networks.network import Network
from ...kernel.networks.table import TableNetwork
from ...kernel.numeric import maths
from .actions import Actions
from .onnx_graph import Graph, Value, exp, power_of_two, whole
from .onnx_neurons import Neurons

# Runtimes lag behind onnx, and refuse its newest versions.
OPSET, ML_OPSET, IR_VERSION = 17, 2, 8
_ML = "ai.onnx.ml"
_PIECES = 4  # float32s that hold a float64 exactly: a power of two, and three terms to scale by it


def to_onnx(network: Network, context: dict[str, Any], float64: bool) -> bytes:
    graph, real = Graph(), np.float64 if float64 else np.float32
    if isinstance(network, TableNetwork):
        outputs, _ = Neurons(network.inner, _table_inputs(graph, network, real)).step(None)
        _give_answers(outputs, network.encoding)
        context = context | {"columns": _ports(network)}
    else:
        outputs = _step(graph, network, real)
    if "actions" in context:
        actions = Actions.of(context)
        if actions.outputs != network.outputs:
            raise SettingError("the network's outputs do not fit its actions")
        graph.give("action", _action(outputs, actions), actions.dtype, *actions.shape)
    helper, opsets = graph.onnx.helper, {"": OPSET}
    if any(node.domain for node in graph.nodes):
        opsets[_ML] = ML_OPSET
    constants = list(graph.constants.values())
    model = helper.make_model(
        helper.make_graph(graph.nodes, "network", graph.inputs, graph.outputs, constants),
        opset_imports=[helper.make_opsetid(*each) for each in opsets.items()],
        ir_version=IR_VERSION,
        producer_name="evotape",
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in context.items()})
    return model.SerializeToString()  # type: ignore[no-any-return]


def _step(graph: Graph, network: Network, real: Any) -> Value:
    neurons = Neurons(network, graph.take("inputs", real, network.inputs).cast(float))
    is_packed, state = real is np.float32, None
    width = neurons.count * (_PIECES if is_packed else 1)
    if network.has_memory:
        state = graph.take("state", real, width)
        state = _unpacked(state, neurons.count) if is_packed else state
    outputs, values = neurons.step(state)
    # In float32, saturated outputs would tie, and another would seem the greatest.
    graph.give("outputs", outputs, float, network.outputs)
    if network.has_memory:
        following = graph.joined(values)
        graph.give("next_state", _packed(following) if is_packed else following, real, width)
    return outputs


def _packed(values: Value) -> Value:
    """A loop would magnify any rounding of its memory, so that loses no bit to float32."""
    twos = (values.op("Abs").op("Log") / maths.LN2).op("Floor").clip(-1022.0, 1023.0)
    rest, pieces = (values / power_of_two(twos)).clip(-4.0, 4.0), [twos]
    for scale in (2.0**20, 2.0**42, 2.0**64):
        pieces.append((rest * scale).op("Round") / scale)
        rest -= pieces[-1]
    return values.graph.joined(pieces).cast(np.float32)


def _unpacked(state: Value, count: int) -> Value:
    exact = state.cast(float)
    twos, *terms = (exact.columns(np.arange(count) + at * count) for at in range(_PIECES))
    return (terms[0] + terms[1] + terms[2]) * power_of_two(twos)


def _action(outputs: Value, actions: Actions) -> Value:
    action: Value
    if actions.counts:
        groups = np.split(np.arange(actions.outputs), np.cumsum(actions.counts)[:-1])
        # NumPy takes the first NaN for the greatest.
        ranked = outputs.op("IsNaN").where(np.inf, outputs)
        chosen = outputs.graph.joined(ranked.columns(g).op("ArgMax", axis=1) for g in groups)
        action = chosen + whole(actions.start)
    elif actions.space == "MultiBinary":
        action = outputs > 0.5
    else:
        low, high = np.array(actions.low), np.array(actions.high)
        action = outputs.op("IsNaN").where(0.5, outputs).clip(0.0, 1.0) * (high - low) + low
        action = (action.op("Round") if actions.is_whole else action).clip(low, high)
    return action.cast(actions.dtype).op("Reshape", whole([-1, *actions.shape]))


def _is_text(feature: Feature) -> bool:
    """Categories go among the numbers only if each is a number that float32 holds exactly."""
    codes = feature.codes
    return len(codes) < len(feature.categories or ()) or any(
        abs(code) > 2**24 or float(np.float32(code)) != code for code in codes
    )


def _ports(network: TableNetwork) -> dict[str, list[str]]:
    features = network.encoding.features
    return {
        "inputs": [feature.name for feature in features if not _is_text(feature)],
        "text": [feature.name for feature in features if _is_text(feature)],
    }


def _table_inputs(graph: Graph, network: TableNetwork, real: Any) -> Value:
    names, ports = _ports(network), {}
    if not names["text"] and network.file_columns != network.columns:
        ports["inputs"] = _used_columns(graph.take("inputs", real, "columns"), network).cast(float)
    elif names["inputs"]:
        ports["inputs"] = graph.take("inputs", real, len(names["inputs"])).cast(float)
    if names["text"]:
        ports["text"] = graph.take("text", object, len(names["text"]))
    inputs = []
    for feature in network.encoding.features:
        port = "text" if _is_text(feature) else "inputs"
        cell = ports[port].columns([names[port].index(feature.name)])
        if port == "text":
            inputs.append(_positions(cell, feature).op("Equal", whole(range(feature.size))))
        elif feature.categories:
            inputs.append(cell.op("Equal", list(feature.codes)))
        else:
            is_missing = cell.op("IsNaN")
            scaled = cell / feature.deviation - feature.mean / feature.deviation
            inputs += [is_missing.where(0.0, scaled), is_missing][: feature.size]
    return graph.joined(each.cast(float) for each in inputs)


def _used_columns(rows: Value, network: TableNetwork) -> Value:
    """From rows with or without the columns that were left out. Any other width is an error."""
    width, everything = rows.op("Shape", start=1), network.file_columns
    out_of_range = width.op("Expand", whole([network.inputs]))
    alone = width.op("Equal", whole(network.inputs)).where(
        whole(range(network.inputs)), out_of_range
    )
    among_all = whole([everything.index(name) for name in network.columns])
    return rows.columns(width.op("Equal", whole(len(everything))).where(among_all, alone))


def _positions(cell: Value, feature: Feature) -> Value:
    """ONNX has no operator that folds case, so the usual spellings are listed."""
    known = {
        spelling: at
        for at, label in enumerate(feature.categories or ())
        for spelling in (label, label.lower(), label.upper(), label.title(), label.capitalize())
        if label_key(spelling) == label_key(label)
    }
    listed = {"keys_strings": list(known), "values_int64s": list(known.values())}
    return cell.op("LabelEncoder", domain=_ML, default_int64=-1, **listed)


def _give_answers(outputs: Value, encoding: Encoding) -> None:
    graph, scaled = outputs.graph, outputs * encoding.gain
    if encoding.classes is None:
        graph.give("outputs", scaled + encoding.offset, float, 1)
        return
    logits = scaled if encoding.outputs > 1 else scaled.op("Pad", whole([0, 1, 0, 0]))
    odds = exp(logits - logits.op("ReduceMax", axes=[1]))
    graph.give("outputs", odds / odds.op("ReduceSum", whole([1])), float, len(encoding.classes))
    listed = {"keys_int64s": range(len(encoding.classes)), "values_strings": encoding.classes}
    best = logits.op("ArgMax", axis=1, keepdims=0)
    graph.give("label", best.op("LabelEncoder", domain=_ML, **listed), object)

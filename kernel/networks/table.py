"""A network from a table, which takes the columns' own values and answers in the target's units."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import SettingError
from ..formats.cells import clean, key_of, parse, without_unit
from ..formats.saved_json import naming_bad_context
from ..formats.svg import draw_genome
from ..formats.table_encoding import UNSEEN, Encoding, Feature, FileForm
from ..numeric.arrays import Array
from .network import Network, Networks
from .substrate import Substrate

_log = logging.getLogger("evotape")


class TableNetwork(Network):
    """Its genes, and `alone()`, are those that evolution scored on standardised inputs."""

    def __init__(self, networks: Networks, context: Mapping[str, Any]) -> None:
        super().__init__(networks, 0)
        self.context, self.encoding, self.form = context, Encoding.of(context), FileForm.of(context)
        #: It takes the standardised inputs.
        self.inner = networks[0]
        if "substrate" in context:
            with naming_bad_context():
                substrate = Substrate(**context["substrate"])
            self.inner = substrate.paint(self.inner)
        if (self.inner.inputs, self.inner.outputs) != (self.encoding.inputs, self.encoding.outputs):
            raise SettingError("the network's inputs and outputs do not fit its table")
        #: The names of the cells in a row, and of the chances in an answer.
        self.columns = tuple(feature.name for feature in self.encoding.features)
        self.classes = self.encoding.classes
        #: With those that were left out, which a row may have too.
        self.file_columns = tuple(n for n in self.form.columns if n != self.encoding.target)
        if not set(self.columns) <= set(self.file_columns):
            self.file_columns = self.columns

    @classmethod
    def of(cls, network: Network) -> "TableNetwork":
        made = cls(network.alone(), network.context)
        made.port_names = network.port_names
        return made

    @property
    def inputs(self) -> int:
        return len(self.columns)

    @property
    def outputs(self) -> int:
        return len(self.classes or [None])

    @property
    def has_memory(self) -> bool:
        """A table's rows are no sequence, so each is answered from a cleared memory."""
        return False

    def activate(self, inputs: Any) -> Array:
        """The predicted number, or the chance of each class, for one row or for each of several.

        A row has the values of `columns` or of `file_columns` in order, or maps names to values.
        """
        rows, is_one_row = self._rows(inputs)
        pairs = zip(self.encoding.features, rows.T, strict=True)
        answers = self.answer([self._read(feature, cells) for feature, cells in pairs])
        return answers[0] if is_one_row else answers

    def answer(self, columns: Sequence[Array]) -> Array:
        """As `activate`, from each feature's numbers or positions among its categories."""
        return self.encoding.answers(rows_apart(self.inner, self.encoding.encode(columns).T))

    def __reduce__(self) -> tuple[Any, ...]:
        return TableNetwork, (self.alone(), dict(self.context))

    def _repr_svg_(self) -> str | None:
        """The labels give the arithmetic between the columns and the neurons."""
        ports = self._programs.inputs, len(self._programs.output_defaults)
        if "substrate" in self.context:
            return draw_genome(self.genome, *ports, ())
        names, forms = zip(*_labels(self.encoding), strict=True)
        return draw_genome(self.genome, *ports, names, forms=forms)

    def labelled(self, row: Any) -> Any:
        """A row of a pandas frame as a mapping, lest it be read by position. Others stay as is."""
        if not (self.form.has_header and getattr(row, "ndim", 0) == 1 and hasattr(row, "items")):
            return row
        cells = {label: _or_none(cell) for label, cell in row.items()}
        is_named = {key_of(str(label)) for label in cells} >= set(map(key_of, self.columns))
        return cells if is_named or (self.inputs > 1 and str in map(type, cells)) else row

    def _rows(self, given: Any) -> tuple[Array, bool]:
        given = list(map(self.labelled, given)) if type(given) is list else self.labelled(given)
        if isinstance(given, Mapping):
            return self._rows([given])[0], True
        if hasattr(given, "columns") and self.form.has_header:  # a data frame
            columns = self._by_name({name: given[name].to_numpy() for name in given.columns})
            return np.array(columns, object).T, False
        if isinstance(given, Sequence) and given and all(isinstance(r, Mapping) for r in given):
            given = list(map(self._by_name, given))
        is_numbers = isinstance(given, np.ndarray) and given.dtype.kind in "fiu"
        table = np.asarray(given, None if is_numbers else object)
        rows = np.atleast_2d(table)
        if rows.ndim == 2 and rows.shape[1] == len(self.file_columns):
            rows = rows[:, [self.file_columns.index(name) for name in self.columns]]
        if rows.ndim != 2 or rows.shape[1] != self.inputs:
            whole = f", or all {len(self.file_columns)} of the file but the target"
            raise SettingError(
                f"the network takes rows of the {self.inputs} columns "
                f"{', '.join(self.columns):.300}{whole * (self.file_columns != self.columns)}; "
                f"it was given an array of shape {table.shape}"
            )
        return rows, table.ndim < 2

    def _by_name(self, row: Mapping[Any, Any]) -> list[Any]:
        cells = {key_of(str(name)): cell for name, cell in row.items()}
        if lacking := [name for name in self.columns if key_of(name) not in cells]:
            raise SettingError(f"a row lacks the column {lacking[0]!r}, which the network needs")
        return [cells[key_of(name)] for name in self.columns]

    def _read(self, feature: Feature, cells: Array) -> Array:
        try:
            if feature.categories is not None:
                return known_positions(feature, list(map(_or_none, cells.tolist())))
            return np.array(
                [self._number(each, feature) for each in cells] if cells.dtype == "O" else cells,
                float,
            )
        except (TypeError, ValueError) as error:
            raise SettingError(f"in the column {feature.name!r}: {error}") from None

    def _number(self, cell: Any, feature: Feature) -> float:
        if not isinstance(cell, str):
            return np.nan if _or_none(cell) is None else float(cell)
        text = without_unit(clean(cell), self.form.units.get(feature.name))
        if (value := parse(text, self.form.decimal or ".")) is None:
            raise ValueError(f"{cell!r:.60} is no number")
        return value


def _or_none(cell: Any) -> Any:
    """None for pandas' mark of a missing value."""
    return None if type(cell).__name__ == "NAType" else cell


def known_positions(feature: Feature, cells: Sequence[Any]) -> Array:
    """The cells' positions among the categories, with a warning of those that have none."""
    positions = feature.positions(cells)
    if len(unseen := np.flatnonzero(positions == UNSEEN)):
        message = "%s: %d rows have a value that the network does not know, such as %r"
        _log.warning(message, feature.name, len(unseen), cells[unseen[0]])
    return positions


def rows_apart(network: Network, rows: Array) -> Array:
    """The outputs for each row from a cleared memory, as a table's rows are no sequence."""
    if not network.has_memory:
        return network.activate(rows)
    outputs = np.empty((len(rows), network.outputs))
    for at, row in enumerate(rows):
        network.reset()
        outputs[at] = network.activate(row)
    return outputs


def _labels(encoding: Encoding) -> list[tuple[str, str]]:
    """For each input and output of the genome: a name, and the form around it."""
    labels = []
    for feature in encoding.features:
        if feature.categories is not None:
            labels += [(f"{feature.name:.12} = {each}", "{}") for each in feature.categories]
            continue
        shift = f"{'+' if feature.mean < 0 else '-'} {abs(feature.mean):.7g}"
        labels.append((feature.name, f"({{}} {shift}) / {feature.deviation:.5g}"))
        labels += [(feature.name, "{} is missing")] * feature.flags_missing
    scaled = f"{encoding.gain:.5g} \N{MULTIPLICATION SIGN} output"
    if encoding.classes is None:
        return [*labels, (encoding.target, f"{{}} = {encoding.offset:.7g} + {scaled}")]
    named = encoding.classes[-encoding.outputs :]
    return labels + [(each, f"logit of {{}} = {scaled}") for each in named]

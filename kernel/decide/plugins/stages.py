"""Users' stages, behind the protocols that the built-in ones have. Their answers are checked."""

import contextlib
import hashlib
import itertools
import json
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from ...codes import ENABLED, NOBODY, Ending, Origin
from ...errors import SettingError
from ...fold.arrays import Arrays, ArrayWritten
from ...fold.births import GenomeBorn
from ...fold.species import GenomeSpeciated, SpeciesEnded, SpeciesFounded
from ...limits import SPECIES_MAX
from ...numeric.arrays import Array, within
from ...numeric.rng import Purpose
from ...state import State
from ..crossover import born, room_for_inheritance
from ..mutation.edit_log import end_mutation
from ..mutation.stage import Mutation
from ..mutation.workspace import Workspace
from ..species.review import review
from ..stages import Parents, Ranking, Review, Turn
from .declaring import OwnStage
from .editor import GenomeEditor, WorkspaceFull, begin_editing
from .view import RESERVED, SelectionView, StageView, numbers_in

_LABELS = f"{RESERVED}species_labels"  # a row for each living species: its id, and its label's hash


@attrs.frozen
class _Own:
    plugin: OwnStage

    @contextlib.contextmanager
    def _answering(self, view: StageView) -> Iterator[None]:
        """Name the stage in any error from its code, or about its answer."""
        place = f"in the {self.plugin.stage} {self.plugin.name}, in generation {view.generation}"
        try:
            yield
        except SettingError as error:
            raise SettingError(f"{place}: {error}") from None
        except Exception as error:
            error.add_note(place)
            raise

    def _one_for_each(self, view: StageView, count: int, what: str) -> list[Any]:
        """Call it, and take no more than one answer too many, as a generator may never end."""
        given = self.plugin.function(view)
        is_list = isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0
        if not is_list or isinstance(given, str | bytes | set | frozenset | Mapping):
            raise SettingError(f"it must give {what}, in order, and not {given!r:.60}")
        answers = list(itertools.islice(given, count + 1))
        if len(answers) != count:
            found = "more" if len(answers) > count else len(answers)
            raise SettingError(f"it must give {what}: {count} are needed, and it gave {found}")
        return answers


class OwnRanking(_Own):
    def __call__(self, turn: Turn) -> Array:
        view = StageView(turn, turn.state.population, Purpose.OWN_RANKING)
        with self._answering(view):
            answers = self._one_for_each(view, len(view), "a score for each genome")
            for row, answer in enumerate(answers):
                if not isinstance(answer, numbers.Real | np.bool_):
                    raise SettingError(f"the score in row {row} is {answer!r:.60}, and no number")
            scores, written = np.array(answers, np.float64), view.memory_written()
        turn.emit(written)
        return scores


class OwnSelection(_Own):
    def __call__(self, turn: Turn, ranking: Ranking) -> Parents:
        view = SelectionView(turn, ranking)
        with self._answering(view):
            answers = self._one_for_each(view, len(view.children), "parents for each child")
            couples = iter([_couple(answer, len(view)) for answer in answers])
            written = view.memory_written()
        turn.emit(written)
        births = []
        for species, group in zip(turn.state.species, ranking.groups, strict=True):
            elites = ranking.members[group["start"] :][: species["elites"]]
            births += [(Origin.ELITE, row, row) for row in elites]
            for parent, mate in itertools.islice(couples, species["offspring"] - len(elites)):
                births.append((Origin.CLONE if mate == parent else Origin.CROSSOVER, parent, mate))
        origin, parent_rows, mate_rows = np.array(births, np.int64).T
        return Parents(origin.astype(np.uint8), view.ids[parent_rows], view.ids[mate_rows])


def _couple(answer: Any, size: int) -> tuple[int, int]:
    rows = numbers_in(answer)
    is_rows = rows is not None and rows.dtype.kind in "iu" and rows.shape in ((), (1,), (2,))
    if rows is None or not is_rows or not within(rows.ravel(), 0, size):
        raise SettingError(
            f"a child's parents are one row from 0 to {size - 1}, or two, and not {answer!r:.60}"
        )
    return int(rows.flat[0]), int(rows.flat[-1])


@attrs.frozen
class OwnCrossover(_Own):
    """A child is born with its first parent's genes, and the function's edits are its mutation."""

    mutation: Mutation

    def __call__(self, turn: Turn, parents: Parents) -> None:
        turn.emit(_born_unmixed(turn.state, parents))
        written: list[ArrayWritten | None] = []

        def work(workspace: Workspace) -> None:
            # It may run again with more room, so each try has a fresh memory and generator.
            view = StageView(turn, turn.state.parents, Purpose.OWN_CROSSOVER)
            with contextlib.suppress(WorkspaceFull), self._answering(view):
                self._cross(turn, view, workspace)
                written[:] = [view.memory_written()]

        self.mutation.record(turn, self.mutation.workspaces.run(turn.state, work))
        turn.emit(*written)

    def _cross(self, turn: Turn, view: StageView, workspace: Workspace) -> None:
        children, operator = turn.state.population, self.mutation.operators.index(self.plugin.name)
        editor = GenomeEditor(workspace, turn.rules)
        for row in np.flatnonzero(children.origin == Origin.CROSSOVER).tolist():
            # The rows before these have the random numbers of the child's other mutations.
            begin_editing(workspace, children, row, 2 * len(children) + row)
            mate = turn.state.parents.genome(int(children.mate_id[row]))
            if (answer := self.plugin.function(editor, mate, view)) is not None:
                raise SettingError(f"it must edit the child, and not return {answer!r:.60}")
            end_mutation(workspace.log, operator)


def _born_unmixed(state: State, parents: Parents) -> GenomeBorn:
    """Births in which a crossover takes nothing from its mate."""
    genes, marks = state.population.genes, [np.empty(0, np.uint8)]
    crossed = parents.parent_id[parents.origin == Origin.CROSSOVER]
    for own in map(genes.only, state.population.rows_of(crossed)):
        marks += np.zeros(len(own.nodes), np.uint8), own.connections["enabled"] * ENABLED
    lengths, _ = room_for_inheritance(state, parents)
    return born(state, parents, lengths, np.concatenate(marks, dtype=np.uint8, casting="unsafe"))


class OwnSpeciation(_Own):
    """A label stands for the same species for as long as that lives."""

    def __call__(self, turn: Turn) -> Review:
        state, population = turn.state, turn.state.population
        view = StageView(turn, population, Purpose.OWN_SPECIATION)
        with self._answering(view):
            labels = list(
                map(_hashed, self._one_for_each(view, len(view), "a label for each genome"))
            )
            if len(set(labels)) > SPECIES_MAX // 2:
                raise SettingError(f"it gave over {SPECIES_MAX // 2:,} different labels")
            written = view.memory_written()
        representatives = dict(state.species[["id", "representative_id"]].tolist())
        known = state.part(Arrays).by_name.get(_LABELS)
        pairs = [] if known is None else known.tolist()
        species_of = {label: species for species, label in pairs if species in representatives}
        founded: list[tuple[int, int, int]] = []
        for label, genome_id, home in zip(
            labels, view.ids.tolist(), view.species_id.tolist(), strict=True
        ):
            if label not in species_of:
                new_id = species_of[label] = state.species_founded + len(founded)
                founded.append((new_id, home if home in representatives else NOBODY, genome_id))
        living = list(representatives)
        representatives |= {species: genome_id for species, _, genome_id in founded}
        ids = np.array([species_of[label] for label in labels])
        met = np.array([representatives[species] for species in ids.tolist()])
        unmeasured = np.full(len(ids), np.nan)
        emptied = [(species, Ending.EMPTIED) for species in np.setdiff1d(living, ids)]
        in_use = np.array(sorted((species_of[label], label) for label in set(labels)))
        turn.emit(
            written,
            SpeciesFounded.of_rows(founded) or None,
            GenomeSpeciated(population.ids, ids, met, unmeasured, unmeasured),
            SpeciesEnded.of_rows(emptied) or None,
            ArrayWritten.between({} if known is None else {_LABELS: known}, {_LABELS: in_use})
            or None,
        )
        return review(turn)


def _hashed(label: Any) -> int:
    """A number for a label, which is the same in every process."""
    digest = hashlib.sha256(json.dumps(_plain(label)).encode()).digest()
    return int.from_bytes(digest[:6], "little")


def _plain(label: Any) -> Any:
    if isinstance(label, np.ndarray | np.generic):
        label = label.tolist()
    if isinstance(label, tuple | list):
        return list(map(_plain, label))
    if isinstance(label, str):
        return label
    if isinstance(label, numbers.Real) and label % 1 == 0:
        return int(label)  # type: ignore[call-overload]
    raise SettingError(f"a label is a whole number, text, or a tuple of those, not {label!r:.60}")

"""How far single scores can be trusted: noise, repeats on other seeds, and a new objective."""

from typing import NamedTuple

import numpy as np

from ..batch import Batch, batch_class, column
from ..codes import NOBODY, Merit
from ..errors import require
from ..numeric.arrays import Array, copy_of, frozen
from ..state import Champion, Phase, State
from .control import Control
from .event import OPENING, Changes, Event, StageRecord, Tables, evolved, with_part

REPEATS_KEPT_MAX = 100_000


@batch_class
class GenomeRepeated(Event):
    """A genome of this generation, or the champion, scored again. This counts as no evaluation."""

    kind = "genome_repeated"
    genome_id: Array = column("int64")
    seed: Array = column("int32")
    fitness: Array = column("float64")
    solved: Array = column("bool")
    validation: Array = column("float64")

    follows = (Phase.EVALUATED, Phase.REVIEWED)

    def check_against(self, state: State) -> None:
        require(self.are_at_hand(state).all(), "no such genome")

    def changes(self, state: State) -> Changes:
        judging = state.part(Judging)
        earlier, kept = judging.repeats, judging.repeats.are_at_hand(state)
        pairs = zip(earlier.arrays(), self.arrays(), strict=True)
        repeats = GenomeRepeated.made(*(np.concatenate((old[kept], new)) for old, new in pairs))
        require(len(repeats) <= REPEATS_KEPT_MAX, f"over {REPEATS_KEPT_MAX:,} repeats at once")
        return with_part(state, judging._replace(repeats=repeats, spent=judging.spent + len(self)))

    def are_at_hand(self, state: State) -> Array:
        """For each row, whether the state still has that genome's genes."""
        population, champion = state.population, state.champion or former_champion(state)
        is_living = (population.first_id <= self.genome_id) & (self.genome_id < population.stop_id)
        return is_living | (self.genome_id == champion.genome_id) if champion else is_living


class Judging(NamedTuple):
    """This stage's own state. A new objective starts it afresh."""

    is_noisy: bool = False
    is_stated: bool = False  # by the task, whose noise then comes from the seed
    needs_repeats: bool = False  # a single score solves nothing
    since: int = 0  # the first generation under this objective
    spent: int = 0  # how many repeats there have been
    repeats: GenomeRepeated = GenomeRepeated.of_rows([])  # of genomes that were at hand last time
    former: Champion | None = None  # read it with `former_champion`


def former_champion(state: State) -> Champion | None:
    """That of the objective before, which the first generation of a new one may crown again."""
    judging = state.part(Judging)
    return judging.former if judging.since == state.generation else None


@batch_class
class NoiseNoticed(Event):
    """One genome can get different scores."""

    kind = "noise_noticed"
    genome_id: Array = column("int64")  # NOBODY, with NaN for both scores, if the task says so
    earlier: Array = column("float64")
    later: Array = column("float64")
    needs_repeats: Array = column("bool")

    follows = (Phase.EVALUATED, Phase.REVIEWED)

    def changes(self, state: State) -> Changes:
        genome_id, _, _, needs_repeats = self.only_row()
        judging = state.part(Judging)._replace(
            is_noisy=True, is_stated=genome_id == NOBODY, needs_repeats=needs_repeats
        )
        return with_part(state, judging) | (_unsolved(state) if needs_repeats else {})


@batch_class
class JudgedAnew(Event):
    """The goal has changed, so the run is unsolved. Under a new objective, no record holds."""

    kind = "judged_anew"
    goal: Array = column("float64")  # NaN if there is none
    new_objective: Array = column("bool")

    follows, leads_to = OPENING, Phase.OPENED

    def changes(self, state: State) -> Changes:
        _, is_new_objective = self.only_row()
        changes = _unsolved(state)
        if not is_new_objective:
            return changes
        species, spent = copy_of(state.species), state.part(Judging).spent
        species["record"], species["improved"] = np.nan, state.generation
        judging = Judging(since=state.generation + 1, spent=spent, former=state.champion)
        control = state.part(Control)._replace(last_step=Control().last_step)
        progress = changes["progress"]._replace(best_fitness=np.nan, improved=state.generation)
        parts = with_part(evolved(state, with_part(state, judging)), control)
        return parts | {"progress": progress, "species": frozen(species), "champion": None}


def _unsolved(state: State) -> Changes:
    """A champion that solved the task is left with the score that it was crowned with."""
    champion = state.champion
    if champion and champion.merit == Merit.SOLVED:
        is_fitness = champion.score == champion.fitness
        champion = champion._replace(merit=Merit.EVALUATED if is_fitness else Merit.TESTED)
    progress = state.progress._replace(solver_id=None, evaluations_to_solve=None)
    return {"progress": progress, "champion": champion}


@batch_class
class JudgingTable(Batch):
    kind = "judging"
    is_noisy: Array = column("bool")
    is_stated: Array = column("bool")
    needs_repeats: Array = column("bool")
    since: Array = column("int32")
    spent: Array = column("int64")


def _tabulate(state: State) -> Tables:
    if Judging not in state.parts:
        return {}
    judging = state.part(Judging)
    row = [getattr(judging, each.name) for each in JudgingTable.columns]
    return {"judging": JudgingTable.of_rows([row]), "genome_repeated": judging.repeats}


def _restore(state: State, tables: Tables) -> Changes:
    if not tables["judging"]:
        return {}
    require(len(tables["judging"]) == 1, "a snapshot is judged in one way")
    judging = Judging(**tables["judging"].row(0), repeats=tables["genome_repeated"])
    require(judging.spent >= 0, "a count is negative")
    return with_part(state, judging)


RECORD = StageRecord(
    (GenomeRepeated, NoiseNoticed, JudgedAnew),
    {"judging": JudgingTable, "genome_repeated": GenomeRepeated},
    _tabulate,
    _restore,
)

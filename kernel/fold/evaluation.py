"""Scores, which are facts from outside, and the trials by which a tuner improves a genome."""

import numpy as np

from .. import limits
from ..batch import batch_class, column
from ..codes import NOBODY, VALUE_EDITS, Edit
from ..errors import require
from ..genes import choose_genes
from ..numeric import maths
from ..numeric.arrays import Array, are_equal, frozen, is_rising
from ..numeric.jit import unchecked
from ..state import Phase, Population, Progress, State, Trials
from .event import Changes, Event, StageRecord, evolved
from .judging import Judging
from .mutations import edited_genes, edits_of

_SCORES = ("fitness", "solved", "validation")


@batch_class
class GenomeTuned(Event):
    """Values to try. They become the genome's only if the evaluation that follows is kept."""

    kind = "genome_tuned"
    genome_id: Array = column("int64")
    length: Array = column("int32")
    edit: Array = column("uint8", Edit, listed=True)
    gene: Array = column("int32", listed=True)
    value: Array = column("float32", listed=True)

    follows, leads_to = (Phase.EVALUATED,), Phase.TUNED

    def check_against(self, state: State) -> None:
        require(np.isin(self.edit, VALUE_EDITS).all(), "tuning may only set values")
        require(is_rising(self.genome_id), "a genome is tuned twice in one round")

    def changes(self, state: State) -> Changes:
        attempt = state.trials.attempt + 1 if state.trials else 1
        require(attempt <= limits.ATTEMPTS_MAX, f"over {limits.ATTEMPTS_MAX:,} attempts")
        genes = edited_genes(state, edits_of(self), self.kind)
        return {"trials": Trials(attempt, self.genome_id, genes)}


@batch_class
class GenomeEvaluated(Event):
    kind = "genome_evaluated"
    genome_id: Array = column("int64")
    attempt: Array = column("int32")
    seed: Array = column("int32")  # what the task was given for its episodes
    fitness: Array = column("float64")
    solved: Array = column("bool")
    validation: Array = column("float64")  # NaN if there is none
    kept: Array = column("bool")

    follows, leads_to = (Phase.BORN, Phase.TUNED), Phase.EVALUATED

    def check_against(self, state: State) -> None:
        trials = state.trials or Trials(0, state.population.ids, state.population.genes)
        require(
            are_equal(self.genome_id, trials.genome_ids)
            and not np.count_nonzero(self.attempt != trials.attempt),
            "the genomes evaluated are not those of this round",
        )
        is_all_kept = np.count_nonzero(self.kept) == len(self)
        require(trials.attempt or is_all_kept, "a first attempt is always kept")

    def changes(self, state: State) -> Changes:
        if state.trials:
            changes = self._kept_trials(state.population, state.trials)
        else:
            changes = {
                "fitness": self.fitness,
                "solved": self.solved,
                "validation": self.validation,
            }
        return {"population": evolved(state.population, changes), "progress": self._progress(state)}

    def kept_in(self, population: Population) -> Array:
        """For each genome of the population, whether it has an attempt here that was kept."""
        kept = np.zeros(len(population), np.bool_)
        kept[population.rows_of(self.genome_id)] = self.kept
        return kept

    def _kept_trials(self, population: Population, trials: Trials) -> Changes:
        kept = self.kept_in(population)
        changes: Changes = {"genes": choose_genes(kept, trials.genes, population.genes)}
        for name in _SCORES:
            scores = getattr(population, name).copy()
            scores[kept] = getattr(self, name)[self.kept]
            changes[name] = frozen(scores)
        return changes

    def _progress(self, state: State) -> Progress:
        evaluations, nans, best, improved, solver_id, to_solve = state.progress
        top, new_nans, solver = _summarise(self.fitness, self.solved, state.setup.sign)
        if state.setup.beats(top, best):
            best, improved = top + 0.0, state.generation  # adding 0 turns -0 into 0
        if solver_id is None and solver != NOBODY and not state.part(Judging).needs_repeats:
            has_score = not np.isnan(self.fitness[solver])
            require(self.kept[solver] and has_score, "a solver must be kept, and have a score")
            solver_id, to_solve = int(self.genome_id[solver]), evaluations + solver + 1
        evaluations += len(self)
        return Progress(evaluations, nans + new_nans, best, improved, solver_id, to_solve)


@unchecked
def _summarise(fitness: Array, solved: Array, sign: float) -> tuple[float, int, int]:
    """The best fitness, the count of NaNs, and the row of the first solver or NOBODY."""
    best, nans, solver = np.nan, 0, NOBODY
    for row in range(len(fitness)):
        if maths.beats(sign * fitness[row], sign * best):
            best = fitness[row]
        nans += np.isnan(fitness[row])
        if solved[row] and solver == NOBODY:
            solver = row
    return best, nans, solver


@batch_class
class GenomeRescored(Event):
    """An evaluation on one more seed. A genome's fitness becomes the mean over its seeds."""

    kind = "genome_rescored"
    genome_id: Array = column("int64")
    nth: Array = column("int32")  # how many seeds it has had before
    seed: Array = column("int32")
    fitness: Array = column("float64")  # NaN leaves the mean as it is
    follows = (Phase.EVALUATED,)

    def check_against(self, state: State) -> None:
        is_of_all = are_equal(self.genome_id, state.population.ids)
        require(is_of_all and (self.nth > 0).all(), "every genome must be scored again")

    def changes(self, state: State) -> Changes:
        population, progress, share = state.population, state.progress, 1.0 / (self.nth + 1.0)
        with np.errstate(all="ignore"):  # of infinities
            mean = (1.0 - share) * population.fitness + share * self.fitness
        fitness = frozen(np.where(np.isnan(mean), population.fitness, mean))
        return {
            "population": evolved(population, {"fitness": fitness}),
            "progress": progress._replace(evaluations=progress.evaluations + len(self)),
        }


RECORD = StageRecord((GenomeTuned, GenomeEvaluated, GenomeRescored))

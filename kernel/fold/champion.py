"""The champion, which is the genome that a user takes away, and the tests that choose it."""

from ..batch import Batch, batch_class, column
from ..codes import Merit
from ..errors import require
from ..genes import NO_GENES
from ..numeric.arrays import Array
from ..state import Champion, Phase, State
from .event import Changes, Event, StageRecord, Tables, check_genome_ids
from .gene_tables import gene_tables, restore_genes, tabulate_genes
from .judging import Judging, former_champion


@batch_class
class GenomeTested(Event):
    """The task's own test, or the verdict of repeats. It does not count as an evaluation."""

    kind = "genome_tested"
    genome_id: Array = column("int64")
    seed: Array = column("int32")
    score: Array = column("float64")
    solved: Array = column("bool")

    follows = (Phase.REVIEWED,)

    def check_against(self, state: State) -> None:
        _check_genome(self.genome_id, state, state.champion)

    def changes(self, state: State) -> Changes:
        genome_id, _, _, solved = self.only_row()
        progress = state.progress
        if solved and progress.solver_id is None:
            # Choosing whom to test took the whole generation's evaluations.
            spent = progress.evaluations
            progress = progress._replace(solver_id=genome_id, evaluations_to_solve=spent)
        return {"progress": progress}


@batch_class
class ChampionCrowned(Event):
    kind = "champion_crowned"
    genome_id: Array = column("int64")
    merit: Array = column("uint8", Merit)
    score: Array = column("float64")  # that by which it was chosen

    follows = (Phase.REVIEWED,)

    def check_against(self, state: State) -> None:
        _check_genome(self.genome_id, state, former_champion(state))

    def changes(self, state: State) -> Changes:
        genome_id, merit, score = self.only_row()
        if (former := former_champion(state)) and former.genome_id == genome_id:
            repeats = state.part(Judging).repeats
            again = repeats.fitness[repeats.genome_id == genome_id].tolist()
            require(again and again[0] == again[0], "a former champion needs a new score")
            return {"champion": former._replace(fitness=again[0], merit=Merit(merit), score=score)}
        row = genome_id - state.population.first_id
        fitness = state.population.fitness.item(row)
        require(fitness == fitness, "a genome scored NaN cannot be champion")
        genes = state.population.genes.only(row)
        champion = Champion(genome_id, state.generation, fitness, Merit(merit), score, genes)
        return {"champion": champion}


def _check_genome(genome_ids: Array, state: State, champion: Champion | None) -> None:
    """It must be of this generation, or else be this champion."""
    if not (champion and genome_ids.tolist() == [champion.genome_id]):
        check_genome_ids(genome_ids, state.population)


@batch_class
class ChampionTable(Batch):
    kind = "champion"
    genome_id: Array = column("int64")
    generation: Array = column("int32")
    fitness: Array = column("float64")
    merit: Array = column("uint8", Merit)
    score: Array = column("float64")


def _tabulate(state: State) -> Tables:
    champion = state.champion
    rows = [[getattr(champion, each.name) for each in ChampionTable.columns]] if champion else []
    genes = champion.genes if champion else NO_GENES
    return {"champion": ChampionTable.of_rows(rows), **tabulate_genes("champion_", genes)}


def _restore(state: State, tables: Tables) -> Changes:
    if not tables["champion"]:
        return {}
    genome_id, generation, fitness, merit, score = tables["champion"].only_row()
    genes = restore_genes("champion_", tables, 1, state)
    return {"champion": Champion(genome_id, generation, fitness, Merit(merit), score, genes)}


RECORD = StageRecord(
    (GenomeTested, ChampionCrowned),
    {"champion": ChampionTable, **gene_tables("champion_")},
    _tabulate,
    _restore,
)

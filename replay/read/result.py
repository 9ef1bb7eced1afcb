"""What a run came to."""

import functools
import html
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ...kernel.codes import Merit
from ...kernel.fold import snapshot
from ...kernel.fold.judging import Judging
from ...kernel.genes import Genes
from ...kernel.networks.network import GenomeSelection, Network, Networks
from ...kernel.networks.table import TableNetwork
from ...kernel.state import State
from ...kernel.task import Facts
from ..format.notes import Stop

_ENDINGS = {
    None: "the run was interrupted, or is going on",
    "generations": "stopped at its budget of generations",
    "evaluations": "stopped at its budget of evaluations",
    "closed": "closed by its program",
    "patience": "stopped, as the champion had long gone unbeaten",
}


def network_of(genome_id: int, genes: Genes, state: State, facts: Facts) -> Network:
    """The network of one genome's genes. One from a table takes the columns' own values."""
    genomes = GenomeSelection(
        genes, np.zeros(1, np.int64), genome_id, formulas=state.population.formulas
    )
    network = Networks.build(genomes, state.setup, facts.output_defaults)[0]
    network.context, network.port_names = facts.context, facts.port_names
    return TableNetwork.of(network) if "table" in facts.context else network


@attrs.frozen(slots=False, eq=False)
class Result:
    path: Path | None
    task: str
    seed: int
    digest: str
    generations: int
    evaluations: int
    solved: bool
    evaluations_to_solve: int | None
    best_fitness: float  # the best ever evaluated; NaN if every score was
    nan_evaluations: int
    stopped: str | None  # solved, generations, evaluations, patience or closed; None until then
    report: dict[str, Any]  # what the task has to say of the champion, such as its test score
    state: State = attrs.field(repr=False)
    facts: Facts = attrs.field(repr=False)

    @classmethod
    def of(
        cls, path: Path | None, state: State, digest: str, facts: Facts, stop: Stop | None
    ) -> "Result":
        progress = state.progress
        return cls(
            path=path,
            task=facts.name,
            seed=state.seed,
            digest=digest,
            generations=state.generation + 1,
            evaluations=progress.evaluations,
            solved=progress.solver_id is not None,
            evaluations_to_solve=progress.evaluations_to_solve,
            best_fitness=progress.best_fitness,
            nan_evaluations=progress.nan_evaluations,
            stopped=stop.reason if stop else None,
            report=stop.report if stop else {},
            state=state,
            facts=facts,
        )

    @functools.cached_property
    def champion(self) -> Network | None:
        """The network to take away. None if every score was NaN."""
        champion = self.state.champion
        return champion and network_of(champion.genome_id, champion.genes, self.state, self.facts)

    @functools.cached_property
    def state_digest(self) -> str:
        return snapshot.state_digest(self.state)

    @property
    def outcome(self) -> str:
        """In words. A run is called unsolved only if it is over, and could have been solved."""
        parts = [_ENDINGS.get(self.stopped, "")]
        if self.solved:
            parts.insert(0, f"solved after {self.evaluations_to_solve:,} evaluations")
        elif self.facts.can_be_solved and self.stopped:
            parts.insert(0, "not solved")
        return "; ".join(filter(None, parts))

    @property
    def is_noisy(self) -> bool:
        """Whether one genome can get different scores, so that `best_fitness` is partly luck."""
        return self.state.part(Judging).is_noisy

    @property
    def held_out_score(self) -> float | None:
        """The champion's, in units of fitness: on fresh seeds under noise, or its validation."""
        champion, measured = self.state.champion, self.report.get("held_out_score")
        if measured is None and champion and champion.merit == Merit.VALIDATED:
            return champion.score
        return measured

    @property
    def merit(self) -> str:
        """In words, the score by which the champion was chosen."""
        if (champion := self.state.champion) is None:
            return "none"
        if self.is_noisy and self.facts.races_under_noise:
            return "the best on common seeds"
        other = "test" if self.facts.tested else "validation"
        chosen_by = f", {other} {champion.score:.7g}" * (champion.score != champion.fitness)
        return f"fitness {champion.fitness:.7g}{chosen_by}"

    @property
    def findings(self) -> dict[str, str]:
        """The part of the report that is in words. The champion's held-out score comes first."""
        return {label: words for label, words in self.report.items() if isinstance(words, str)}

    def _repr_html_(self) -> str:
        """For notebooks."""
        facts = {"tape": self.path, "task": self.task, "seed": self.seed, "outcome": self.outcome}
        facts |= self.findings
        facts |= {"generations": f"{self.generations:,}", "evaluations": f"{self.evaluations:,}"}
        facts |= {"best fitness": f"{self.best_fitness:.7g}", "digest": self.digest[:16]}
        cell = '<td style="text-align:left">{}</td>'
        rows = (
            f"<tr><th>{html.escape(k)}</th>{cell.format(html.escape(str(v)))}</tr>"
            for k, v in facts.items()
        )
        picture = self.champion._repr_svg_() if self.champion else ""
        layout = "display:flex;flex-wrap:wrap;gap:2em;align-items:center"
        return f'<div style="{layout}"><table>{"".join(rows)}</table>{picture}</div>'

    def as_json(self) -> dict[str, Any]:
        shown = {
            field.name: getattr(self, field.name) for field in attrs.fields(Result) if field.repr
        }
        return shown | {
            "path": self.path and str(self.path),
            "champion_id": self.state.champion and self.state.champion.genome_id,
            "state_digest": self.state_digest,
        }

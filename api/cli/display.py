"""Answers as the terminal shows them. Text from tapes and users is never read as markup."""

import csv
import json
import logging
import math
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, cast

import attrs
from rich.console import Console

import evotape
from evotape.analysis.plain_text import cell, safe, spreadsheet_text, table_lines
from evotape.cli.streams import answer_text

if TYPE_CHECKING:
    from evotape.analysis.compare import Comparison, Comparisons
    from evotape.kernel.settings.schema import Settings
    from evotape.kernel.state import State
    from evotape.kernel.task import Facts
    from evotape.replay.futures.findings import Rewind, WhatIf
    from evotape.replay.read.info import Info
    from evotape.replay.read.result import Result
    from evotape.replay.sweeps.folder import Grid, Sweep

STDERR = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_SPECIES_SHOWN = 20


def line(text: object) -> None:
    print(safe(text))


def complain(text: object) -> None:
    STDERR.print(safe(text))


class Notices(logging.Handler):
    """Shows the library's log. Of many compilations, it mentions the first."""

    _has_compiled = False

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "evotape.compiling":
            complain(record.getMessage())
        elif not self._has_compiled:
            self._has_compiled = True
            complain("compiling what this needs, which can take a minute; it is kept")


def show(answer: Any, as_json: bool, plainly: Callable[[Any], None]) -> None:
    if as_json:
        print_json(answer.as_json())
    else:
        plainly(answer)


def print_json(value: Any) -> None:
    answer_text(json.dumps(_jsonable(value), default=str, allow_nan=False))


def _jsonable(value: Any) -> Any:
    """JSON has neither NaN, which becomes null, nor infinities, which become text."""
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): _jsonable(each) for key, each in value.items()}
    return [_jsonable(each) for each in value] if isinstance(value, list | tuple) else value


def rows_table(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    for text in table_lines(names, rows):
        print(text)


def rows_csv(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for row in (names, *rows):
        writer.writerow(map(spreadsheet_text, row))


def rows_json(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print_json([dict(zip(names, row, strict=True)) for row in rows])


ROW_PRINTERS = {"table": rows_table, "csv": rows_csv, "json": rows_json}


def _facts(facts: Iterable[tuple[str, Any]]) -> None:
    for label, value in facts:
        line(f"{label:<14}{value}")


def _run_facts(run: "Result") -> list[tuple[str, Any]]:
    luck = ", on one lucky draw" * run.is_noisy
    nans = f", of which {run.nan_evaluations:,} were NaN" if run.nan_evaluations else ""
    return [
        ("tape", run.path),
        ("task", run.task),
        ("seed", run.seed),
        ("outcome", run.outcome),
        *run.findings.items(),
        ("generations", f"{run.generations:,}"),
        ("evaluations", f"{run.evaluations:,}{nans}"),
        ("best fitness", cell(run.best_fitness) + luck),
        ("champion", _champion(run.state, run.merit)),
        ("digest", run.digest),
    ]


def _champion(state: "State", merit: str | None = None) -> str:
    if (champion := state.champion) is None:
        return "none"
    neurons, connections = champion.size
    merit = merit or f"fitness {cell(champion.fitness)}"
    return (
        f"genome {champion.genome_id} of generation {champion.generation}, {merit}; "
        f"neurons {neurons}, connections {connections}"
    )


def result(run: "Result") -> None:
    _facts(_run_facts(run))


def info(run: "Info") -> None:
    facts = [*_run_facts(run), ("state digest", run.state_digest), ("size", f"{run.bytes:,} bytes")]
    for fork in run.provenance.forks:
        facts.append(
            ("forked", f"from {fork.origin} after generation {fork.generation} ({fork.digest})")
        )
    for nth, start in enumerate(run.provenance.starts):
        versions = ", ".join(f"{name} {version}" for name, version in start.versions.items())
        when = f"{start.time} at generation {start.generation}, seed {start.seed}"
        facts += [("resumed" if nth else "started", when), ("", f"{start.platform}; {versions}")]
        facts += [
            ("", f"{code.name}: sha256 {code.sha256}") for code in (start.task, *start.plugins)
        ]
    _facts(facts)
    line("settings")
    for key, value in run.settings.items():
        line(f"  {key} = {json.dumps(value)}")


def state_json(state: "State") -> dict[str, Any]:
    population, sign = state.population, state.setup.sign
    sizes = population.genes.node_counts, population.genes.connection_counts
    species = []
    for row in state.species:
        members = population.species_id == row["id"]
        scores = [each for each in population.fitness[members].tolist() if not math.isnan(each)]
        species.append(
            {
                "species_id": int(row["id"]),
                "size": int(members.sum()),
                "best_fitness": max(scores, key=lambda score: sign * score, default=math.nan),
                "stagnation": state.generation - int(row["improved"]),
                "mean_nodes": float(sizes[0][members].mean()),
                "mean_connections": float(sizes[1][members].mean()),
            }
        )
    return {
        "generation": state.generation,
        "population": len(population),
        "evaluations": state.progress.evaluations,
        "nan_evaluations": state.progress.nan_evaluations,
        "best_fitness": state.progress.best_fitness,
        "champion_id": state.champion and state.champion.genome_id,
        "innovations": len(state.registry.rows),
        "state_digest": evotape.state_digest(state),
        "species": species,
    }


def state(folded: "State") -> None:
    shown, population = state_json(folded), folded.population
    _facts(
        [
            ("generation", folded.generation),
            (
                "population",
                f"{len(population)}: genomes {population.first_id} to {population.stop_id - 1}",
            ),
            (
                "evaluations",
                f"{shown['evaluations']:,} so far, {shown['nan_evaluations']:,} of them NaN",
            ),
            ("best fitness", f"{cell(shown['best_fitness'])} so far"),
            ("champion", _champion(folded)),
            ("innovations", f"{shown['innovations']:,}"),
            ("state digest", shown["state_digest"]),
        ]
    )
    species = sorted(shown["species"], key=lambda each: -each["size"])
    print()
    rows_table(list(species[0]), [list(each.values()) for each in species[:_SPECIES_SHOWN]])
    if len(species) > _SPECIES_SHOWN:
        print(f"and {len(species) - _SPECIES_SHOWN} smaller species")


def sweep(found: "Sweep | Grid") -> None:
    sweeps: Sequence[Sweep] = getattr(found, "sweeps", None) or [cast("Sweep", found)]
    label = "task" if len(sweeps) == 1 else "folder"
    heads = [
        (s.manifest["task"]["name"] if len(sweeps) == 1 else s.folder.name, len(s.runs))
        for s in sweeps
    ]
    rows: list[tuple[Any, ...]]
    if any(run.can_be_solved for each in sweeps for run in each.runs):
        names = ["solved", "evaluations per success", "95% interval"]
        rows = [
            (
                s.successes,
                f"{s.evaluations_per_success:,.0f}",
                "{:,.0f} to {:,.0f}".format(*s.interval),
            )
            for s in sweeps
        ]
    else:
        from evotape.replay.sweeps.intervals import lower_median  # late, as it needs NumPy

        score = "held_out_score" if all(s.has_held_out_scores for s in sweeps) else "best_fitness"
        names = [f"median {score.replace('_', ' ')}"]
        rows = [(float(lower_median(s.scores(score == "held_out_score"))),) for s in sweeps]
    rows_table(
        [label, "runs", *names], [(*head, *row) for head, row in zip(heads, rows, strict=True)]
    )


def finding(found: "Rewind | WhatIf") -> None:
    names, rows = found.as_table()
    rows_table(names, [[round(v, 2) if isinstance(v, float) else v for v in row] for row in rows])
    for paragraph in found.words:
        line("\n" + textwrap.fill(paragraph, 88))


def comparisons(found: "Comparison | Comparisons") -> None:
    pairs: Sequence[Comparison] = getattr(found, "comparisons", None) or [cast("Comparison", found)]
    for nth, pair in enumerate(pairs):
        print(end="\n" * (nth > 0))
        _comparison(pair)
    if len(pairs) > 1:
        print(f"\nEach p is corrected for the {len(pairs)} comparisons, by Holm's method.")


def _comparison(found: "Comparison") -> None:
    line(f"A: {found.a}, {found.runs[0]} runs\nB: {found.b}, {found.runs[1]} runs")
    for key, (a, b) in found.settings.items():
        line(f"{key}: {json.dumps(a)} in A, {json.dumps(b)} in B")
    print()
    rows = [
        (
            m.name,
            m.a,
            m.b,
            m.effect_name,
            round(m.effect, 3),
            "{:.3g} to {:.3g}".format(*m.interval),
            f"{m.p:.2g}",
        )
        for m in (*found.measures, found.overall)
    ]
    rows_table(("measure", "A", "B", "effect", "size", "95% interval", "p"), rows)
    if found.common_budget:
        line(
            f"\nRuns count up to {found.common_budget:,} evaluations, the least that a failure had."
        )
    if found.fitness_left_out:
        line(f"\nFitness does not count, as {found.fitness_left_out}.")
    verdicts = {"better": "B is better.", "worse": "B is worse."}
    print("\n" + verdicts.get(found.verdict, "No clear difference."))


def tasks(facts: Mapping[str, "Facts"]) -> None:
    def ports(offered: Iterable[Any]) -> str:
        return ", ".join(f"{port.name} {port.size}" for port in offered)

    rows = [(name, ports(each.sensors), ports(each.actuators)) for name, each in facts.items()]
    rows_table(("task", "sensors", "actuators"), rows)


def settings_toml(settings: "Settings") -> str:
    lines = []

    def add(section: Any) -> None:
        for field in attrs.fields(type(section)):
            value, key = getattr(section, field.name), section.prefix + field.name
            if attrs.has(type(value)):
                lines.append(f"\n## {value.__doc__}")
                add(value)
                continue
            lines.append(f"# {field.metadata['about']}")
            values = (
                {f"{key}.{k}": v for k, v in value.items()}
                if isinstance(value, dict)
                else {key: value}
            )
            lines.extend(f"{name} = {json.dumps(each)}" for name, each in values.items())

    add(settings)
    return "\n".join(lines) + "\n"

"""Ask and tell, for those who keep the loop themselves."""

import functools
import numbers
import weakref
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np

from ...kernel.codes import Veto
from ...kernel.decide.algorithm import Algorithm
from ...kernel.decide.by_hand import events_by_hand
from ...kernel.errors import ImpossibleEventError, SettingError
from ...kernel.fold.event import Event, fold
from ...kernel.fold.vetoes import Vetoed
from ...kernel.genes import Genes
from ...kernel.genes.moments import Moments
from ...kernel.networks.network import Network, Networks
from ...kernel.numeric.arrays import Array
from ...kernel.settings.schema import Settings
from ...kernel.state import State
from ...kernel.task import EvaluationRequest, Scores
from ...replay.read.result import Result
from ...replay.read.tape import StrPath
from ...replay.run.lifecycle import change_settings
from ..problems.function import read_answer
from ..problems.resolve import load_told
from ..problems.scoring import unmasked, with_goal
from .commands import open_run
from .options import Options, Use, options_for
from .resolving import check_names, rates_among, with_pins

_NOT_GIVEN: Any = object()
_open: "weakref.WeakValueDictionary[Path, Evolution]" = weakref.WeakValueDictionary()


class Evolution:
    """A run whose networks you score. It takes the options of `run`."""

    def __init__(
        self,
        *,
        out: StrPath | None = None,
        resume: bool = False,
        overwrite: bool = False,
        record: bool = True,
        **options: Unpack[Options],
    ) -> None:
        check_names(options)
        for name in options_for(Use.SCORING, Use.ANY_TASK):
            if options.get(name) is not None and (name, options.get(name)) != ("workers", 1):
                raise SettingError(f"{name} does not apply, as the scoring is yours")
        # A notebook cell that is run again takes the tape over from its earlier self.
        if (
            out is not None
            and (resume or overwrite)
            and (earlier := _open.get(Path(out).resolve()))
        ):
            earlier.close()
        self._live, _ = open_run(
            lambda recorded: load_told(options, recorded), out, resume, overwrite, record, options
        )
        self._observe = options.get("on_generation")
        self._asked: tuple[EvaluationRequest, Array] | None = None
        self._watched: dict[int, Moments] = {}  # by genome, as one may be asked for twice
        self._is_closed = False
        if self._live.path:
            _open[self._live.path.resolve()] = self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._close(is_finished=error is None)

    def __iter__(self) -> Iterator[Networks]:
        """Ask, again and again, until the run is `done`."""
        while not self.done:
            yield self.ask()
            if self._asked is not None and len(self._live.ask()[1]) == len(self._asked[1]):
                raise SettingError("tell the scores before the loop asks again")

    @property
    def done(self) -> bool:
        """Whether it is solved or its budget is spent. You may go on asking all the same."""
        return self._live.stop_reason is not None

    @property
    def generation(self) -> int:
        """The one being scored, which is also how many are finished."""
        return self.state.generation + 1

    @property
    def state(self) -> State:
        return self._live.state

    @property
    def unfinished(self) -> State:
        """The state of the generation being scored, whose genomes have no species yet."""
        self._check_open()
        return self._live.unfinished

    @property
    def algorithm(self) -> Algorithm:
        return self._live.algorithm

    @property
    def settings(self) -> Settings:
        return self._live.algorithm.settings

    @property
    def result(self) -> Result:
        return self._live.result()

    @property
    def champion(self) -> Network | None:
        return self.result.champion

    def ask(self) -> Networks:
        """The networks that still need a score, with empty memories. Asking changes nothing."""
        request, rows = self.ask_for_rows()
        networks = request.networks(rows)
        networks.watched = {
            at: self._watched.setdefault(int(request.genome_ids[rows[at]]), moments)
            for at, moments in networks.watched.items()
        }
        return networks

    def ask_for_rows(self) -> tuple[EvaluationRequest, Array]:
        """As `ask`, for a caller that makes the networks itself."""
        self._check_open()
        self._asked = self._live.ask()
        return self._asked

    def tell(self, scores: Any, score: Any = _NOT_GIVEN, /) -> None:
        """`tell(scores)` for all that the last `ask` gave, in order; `tell(network, score)` for
        one; or `tell({network: score, ...})` for some. A genome id may stand for its network.

        A score is whatever a fitness function may return. If any is refused, none is taken.
        """
        self._check_open()
        if self._asked is None:
            raise SettingError("there is nothing to tell a score for; ask first")
        request, asked = self._asked
        if score is not _NOT_GIVEN:
            rows, answers = np.array([_row_of(scores, request)]), [score]
        elif isinstance(scores, Mapping):
            rows = np.array([_row_of(each, request) for each in scores], np.int64)
            answers = list(scores.values())
        else:
            rows, answers = asked, _one_each(scores, request.genome_ids[asked])
        self._take(
            request,
            rows,
            with_goal(_read(answers, request.genome_ids[rows]), self._live.algorithm.facts),
        )

    def change(self, settings: Mapping[str, Any]) -> None:
        """Change settings, from the generation that has no score yet. Then ask again."""
        self._check_open()
        if self._live.has_scores_waiting:
            raise SettingError("this generation has scores already; change settings after it")
        changed = with_pins(self.settings.changed(settings), settings)
        given_rates = rates_among([*self._live.start.given_rates, *settings])
        self._live = change_settings(self._live, changed, given_rates)
        self._asked = None

    def write_genes(self, by_row: Mapping[int, Genes]) -> None:
        """Give genomes of the generation that has no score yet other genes. Then ask again."""
        events = events_by_hand(self.unfinished, by_row)
        try:
            functools.reduce(fold, events, self.unfinished)
        except ImpossibleEventError as error:
            raise SettingError(
                f"a genome that was written by hand is impossible: {error}"
            ) from None
        self._bring(events)

    def end_species(self, species_ids: Collection[int]) -> None:
        """Give them no children in the generation that has no score yet, unless they are all."""
        rows = [(Veto.SPECIES, self.generation, each, 0) for each in sorted(species_ids)]
        self._bring([Vetoed.of_rows(rows)] if rows else [])

    def _bring(self, events: list[Event]) -> None:
        if self._live.has_scores_waiting:
            raise SettingError("this generation has scores already, so it cannot change")
        if events:
            self._live.bring(events)
            self._asked = None

    def close(self) -> None:
        """Let go of the tape. It can be resumed, with any scores already told."""
        self._close(is_finished=True)

    def _take(self, request: EvaluationRequest, rows: Array, scores: Scores) -> None:
        live, finished = self._live, self.generation
        if live.ask()[0] is not request:  # a tell was interrupted after its work was done
            raise SettingError("these networks all have their scores; ask for the next")
        live.check(rows, scores)
        for at, genome_id in enumerate(request.genome_ids[rows].tolist() if self._watched else ()):
            if genome_id in self._watched:
                scores.inputs[at] = self._watched.pop(genome_id)
        live.tell(rows, scores)
        try:
            if not live.advance() or live.ask()[0] is not request:
                self._asked = None
        finally:
            if len(rows) and self.generation == finished:  # or else the commit has them
                live.save([(request, rows, scores)])
        if self._observe and self.generation > finished:
            self._observe(self.state)

    def _check_open(self) -> None:
        if self._is_closed:
            raise SettingError("this evolution is closed; open it again with resume=True")

    def _close(self, is_finished: bool) -> None:
        live, was_closed, self._is_closed = self._live, self._is_closed, True
        try:
            if is_finished and not was_closed and self.generation and not live.has_scores_waiting:
                live.finish(live.stop_reason or "closed", {})
        finally:
            live.close()


def _row_of(which: Any, request: EvaluationRequest) -> int:
    genome_id, ids = which.genome_id if isinstance(which, Network) else which, request.genome_ids
    if not isinstance(genome_id, numbers.Integral):
        raise SettingError(f"a score belongs to a network or a genome id, not to {which!r:.60}")
    row = int(ids.searchsorted(int(genome_id)))
    if row == len(ids) or ids[row] != genome_id:
        raise SettingError(f"genome {genome_id} is not being scored; {ids[0]} to {ids[-1]} are")
    return row


def _one_each(scores: Any, genome_ids: Array) -> Any:
    is_list = isinstance(scores, Iterable) and not isinstance(scores, str | bytes | set | frozenset)
    if not is_list or getattr(scores, "ndim", 1) == 0:
        raise SettingError(f"tell takes a score for each network, not {scores!r:.60}")
    answers = scores if isinstance(scores, np.ndarray) else list(scores)
    if len(answers) < len(genome_ids):
        detail = f"genome {genome_ids[len(answers)]} is the first without one"
    elif len(answers) > len(genome_ids):
        detail = f"genome {genome_ids[-1]} is the last"
    else:
        return answers
    raise SettingError(f"{len(genome_ids)} networks got {len(answers)} scores; {detail}")


def _read(answers: Any, genome_ids: Array) -> Scores:
    scores = Scores.blank(len(answers))
    if isinstance(answers, np.ndarray) and answers.ndim == 1 and answers.dtype.kind in "biuf":
        scores.fitness[:] = unmasked(answers, np.nan)
    else:
        for at, genome_id in enumerate(genome_ids.tolist()):
            read_answer(answers[at], genome_id, scores, at)
    return scores

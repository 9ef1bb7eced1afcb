"""From a user's options, and what a tape says of an earlier start, to the plan of a run."""

from ...kernel.decide.algorithm import Algorithm
from ...kernel.decide.control.weights import installed_weights
from ...kernel.decide.plugins.declaring import Operator, OwnStage
from ...kernel.errors import SettingError
from ...kernel.fold.control import Control
from ...kernel.formats.network_json import SavedNetwork
from ...kernel.settings.schema import Settings
from ...kernel.state import State
from ...kernel.task import Facts
from ...replay.format.notes import Source, Start
from ...replay.read.tape import Tape
from ...replay.run.lifecycle import Plan, recorded_founder, recorded_settings
from ..neat_python.meaning import check_ini
from ..problems.resolve import TOLD, LoadedTask
from ..saved.load import fits_table, read_saved_network
from ..training.controller_file import Trained, is_learned
from .options import Options
from .plugins import load_plugins, put_in_force
from .resolving import (
    default_stops,
    ini_of,
    resolve_seed,
    resolve_settings,
    resolve_stops,
    set_option,
)


def make_plan(
    loaded: LoadedTask,
    options: Options,
    tape: Tape | None = None,
    last: Start | None = None,
    state: State | None = None,
) -> Plan:
    """Check all that the user asked for. What they left open is as it was at the `last` start.

    `state` is that from which a run on the `tape` goes on.
    """
    facts, (plugins, code) = loaded.facts, load_plugins(options)
    inherited = recorded_settings(tape, last.settings) if tape and last else Settings()
    settings, given_rates = resolve_settings(
        options,
        inherited,
        facts,
        last.given_rates if last else (),
        any(isinstance(each, Operator | OwnStage) for each in plugins),
    )
    had = [each.name for each in last.plugins] if last else []
    settings = put_in_force(settings, plugins, had, set_option(options))
    if ini := ini_of(options):
        check_ini(ini, facts, is_told=loaded.code.name == TOLD)
    weights = None
    if trained := _trained(options, settings.controller, tape, last):
        settings, weights = settings.changed({"controller": trained.name}), trained.weights
        code += (Source(trained.name, trained.sha256),)
    founder = _founder(options, facts, tape)
    formulas = state.population.formulas if state else ()
    algorithm = Algorithm(settings, facts, plugins, founder, weights, formulas)
    start = Start(
        generation=0,
        seed=resolve_seed(options, last.seed if last else None),
        settings=settings.flat(),
        stops=resolve_stops(options, last.stops if last else default_stops(algorithm.rules)),
        facts=facts,
        task=loaded.code,
        task_options=loaded.options,
        time_limit=loaded.time_limit,
        plugins=code,
        founder=founder.to_json() if founder else None,
        given_rates=given_rates,
        # A veto stays pending until the generation that it is for has been committed.
        vetoes=last.vetoes if last and state and last.generation > state.generation else (),
    )
    return Plan(algorithm, start)


def _trained(options: Options, name: str, tape: Tape | None, last: Start | None) -> Trained | None:
    """A run that goes on keeps the weights on its tape, even if those that ship have changed."""
    given = options.get("controller")
    if isinstance(given, Trained) or not is_learned(name):
        return given if isinstance(given, Trained) else None
    if tape and last and tape.generations and name == last.settings["controller"]:
        installed = tape.state(min(last.generation, tape.generations - 1)).part(Control).installed
        kept = Trained(name, installed_weights(installed))
        if Source(name, kept.sha256) in last.plugins:  # or else no generation was made with it yet
            return kept
    return Trained.load(name)


def _founder(options: Options, facts: Facts, tape: Tape | None) -> SavedNetwork | None:
    given = options.get("start_from")
    founder = (
        given if given is None or isinstance(given, SavedNetwork) else read_saved_network(given)
    )
    if tape is None:
        if founder and not fits_table(founder, facts):
            raise SettingError(
                "the saved network was evolved on other columns, or in another order"
            )
        return founder
    if founder and founder.to_json() != tape.start.founder:
        raise SettingError(
            f"{tape.path} did not start from that network, and its start cannot change"
        )
    return recorded_founder(tape)

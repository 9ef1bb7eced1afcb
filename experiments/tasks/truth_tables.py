"""Tasks that are tables of Boolean cases: XOR, parity, multiplexers and decoy sensors."""

import attrs
import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.networks.programs import Programs
from ...kernel.networks.stepping import load_rows, output, room_for_rows, step_rows
from ...kernel.numeric import maths
from ...kernel.numeric.arrays import Array, frozen
from ...kernel.numeric.jit import unchecked
from ...kernel.numeric.rng import Random
from ...kernel.task import Actuator, Facts, Scores, Sensor

PARITY_BITS_MAX = 16
_ALL_CORRECT_BONUS = 1000.0
_CASES_IN_A_SUM = 256  # the last bits of a fitness depend on it, so it must not change


@attrs.frozen(eq=False)
class TruthTable:
    """Solved when every output of every case is on the right side of 0.5.

    Fitness is the sum of 1 - error squared, plus 1,000 when solved. XOR has NEAT's own:
    (4 - the sum of absolute errors) squared.
    """

    facts: Facts
    inputs: Array  # a row for each input and a column for each case
    targets: Array
    is_xor: bool = False

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        scores = Scores.blank(len(networks))
        values, sums = room_for_rows(networks.programs, min(self.inputs.shape[1], _CASES_IN_A_SUM))
        cases = self.inputs, self.targets
        _score(networks.programs, values, sums, cases, self.is_xor, scores.fitness, scores.solved)
        if networks.watched:
            networks.note_inputs(self.inputs.T)
        if networks.wants_cases:
            answers = (
                network.alone()[0].activate(self.inputs.T).clip(0, 1) for network in networks
            )
            scores.cases = dict(
                enumerate(-np.abs(each.T - self.targets).ravel() for each in answers)
            )
        return scores


@unchecked
def _score(
    programs: Programs,
    values: Array,
    sums: Array,
    cases: tuple[Array, Array],
    is_xor: bool,
    fitness: Array,
    solved: Array,
) -> None:
    """Add up each network's errors in `fitness`, and then turn those into its score."""
    inputs, targets = cases
    for network in range(len(fitness)):
        fitness[network], solved[network] = 0.0, True
    for start in range(0, inputs.shape[1], _CASES_IN_A_SUM):
        count = load_rows(values, inputs, start)
        for network in range(len(fitness)):
            step_rows(programs, network, values, sums)
            total, mistakes = fitness[network], 0
            for which in range(len(targets)):
                for lane in range(count):
                    answer = maths.clip(output(programs, network, which, values, lane), 0.0, 1.0)
                    error = abs(answer - targets[which, start + lane])
                    total += error if is_xor else error * error
                    mistakes += not error < 0.5
            fitness[network] = total
            solved[network] &= mistakes == 0
    for network in range(len(fitness)):
        right = targets.size - fitness[network]
        fitness[network] = right * right if is_xor else right + _ALL_CORRECT_BONUS * solved[network]


def all_cases(bits: int) -> Array:
    """The first input is the most significant bit."""
    return np.arange(2**bits) >> np.arange(bits - 1, -1, -1)[:, None] & 1


def truth_table(facts: Facts, inputs: Array, targets: Array) -> TruthTable:
    columns = (frozen(np.array(each, np.float64, order="C", ndmin=2)) for each in (inputs, targets))
    return TruthTable(facts, next(columns), next(columns))


def parity(bits: int, name: str | None = None) -> TruthTable:
    facts = Facts(
        name or f"parity-{bits}", (Sensor("bits", bits),), (Actuator("odd"),), has_criterion=True
    )
    cases = all_cases(bits)
    return truth_table(facts, cases, cases.sum(axis=0) % 2)


def xor() -> TruthTable:
    return attrs.evolve(parity(2, "xor"), is_xor=True)


def multiplexer(address_bits: int) -> TruthTable:
    sensors = (Sensor("address", address_bits), Sensor("data", 2**address_bits))
    bits = address_bits + 2**address_bits
    cases = all_cases(bits)
    addressed = address_bits + (np.arange(2**bits) >> 2**address_bits)
    facts = Facts(f"multiplexer-{bits}", sensors, (Actuator("selected"),), has_criterion=True)
    return truth_table(facts, cases, cases[addressed, np.arange(2**bits)])


def decoys() -> TruthTable:
    """Ten sensors of two bits. Only heat and smoke bear on the two actuators."""
    names = ["clock", "door", "fan", "heat", "light", "motion", "noise", "smoke", "tap", "wind"]
    random = Random(0)
    cases = np.array([[random.chance(0.5) for _ in range(256)] for _ in range(2 * len(names))])
    heat, smoke = (cases[2 * names.index(name) :][:2] for name in ("heat", "smoke"))
    facts = Facts(
        "decoys",
        tuple(Sensor(name, 2) for name in names),
        (Actuator("alarm"), Actuator("sprinkler")),
        has_criterion=True,
    )
    return truth_table(facts, cases, np.array([heat[0] | smoke[0], heat[1] & smoke[1]]))

"""Tasks that are tables of Boolean cases: XOR, parity, multiplexers and decoy sensors."""

import attrs
import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.networks.programs import Programs
from ...kernel.networks.stepping import lanes_for, output, step_rows
from ...kernel.numeric import maths
from ...kernel.numeric.arrays import Array, frozen
from ...kernel.numeric.jit import compiled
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
        count, cases = len(networks), self.inputs.shape[1]
        errors, wrong = np.zeros(count), np.zeros(count, np.int64)
        for start in range(0, cases, _CASES_IN_A_SUM):
            inputs = self.inputs[:, start : start + _CASES_IN_A_SUM]
            values, sums = lanes_for(networks.programs, inputs)
            _compare(
                networks.programs, values, sums, self.targets, start, self.is_xor, errors, wrong
            )
        solved, right = wrong == 0, self.targets.size - errors
        fitness = right * right if self.is_xor else right + _ALL_CORRECT_BONUS * solved
        return Scores(fitness, solved, np.full(count, np.nan))


@compiled
def _compare(
    programs: Programs,
    values: Array,
    sums: Array,
    targets: Array,
    start: int,
    absolute: bool,
    errors: Array,
    wrong: Array,
) -> None:
    for network in range(len(errors)):
        step_rows(programs, network, values, sums)
        total, mistakes = errors[network], 0
        for which in range(len(targets)):
            for lane in range(min(len(sums), targets.shape[1] - start)):
                answer = maths.clip(output(programs, network, which, values, lane), 0.0, 1.0)
                error = abs(answer - targets[which, start + lane])
                total += error if absolute else error * error
                mistakes += not error < 0.5
        errors[network] = total
        wrong[network] += mistakes


def all_cases(bits: int) -> Array:
    """The first input is the most significant bit."""
    return np.arange(2**bits) >> np.arange(bits - 1, -1, -1)[:, None] & 1


def truth_table(facts: Facts, inputs: Array, targets: Array) -> TruthTable:
    columns = (frozen(np.array(each, np.float64, order="C", ndmin=2)) for each in (inputs, targets))
    return TruthTable(facts, next(columns), next(columns))


def parity(bits: int, name: str | None = None) -> TruthTable:
    facts = Facts(name or f"parity-{bits}", (Sensor("bits", bits),), (Actuator("odd"),))
    cases = all_cases(bits)
    return truth_table(facts, cases, cases.sum(axis=0) % 2)


def xor() -> TruthTable:
    return attrs.evolve(parity(2, "xor"), is_xor=True)


def multiplexer(address_bits: int) -> TruthTable:
    sensors = (Sensor("address", address_bits), Sensor("data", 2**address_bits))
    bits = address_bits + 2**address_bits
    cases = all_cases(bits)
    addressed = address_bits + (np.arange(2**bits) >> 2**address_bits)
    facts = Facts(f"multiplexer-{bits}", sensors, (Actuator("selected"),))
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
    )
    return truth_table(facts, cases, np.array([heat[0] | smoke[0], heat[1] & smoke[1]]))

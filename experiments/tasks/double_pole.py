"""Balancing two poles, with and without velocities."""

import itertools
import math
from typing import Annotated, NamedTuple

import attrs
import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.networks.programs import Programs
from ...kernel.networks.stepping import Queue, forget, output, step_lane, step_lanes
from ...kernel.numeric import maths
from ...kernel.numeric.arrays import Array, aligned_zeros
from ...kernel.numeric.jit import compiled, inlined
from ...kernel.numeric.records import Record
from ...kernel.task import Actuator, Facts, Scores, Sensor
from .pole_physics import (
    LANES,
    LONG_ANGLE,
    LONG_SPIN,
    SCRATCH_SIZE,
    SHORT_ANGLE,
    SHORT_SPIN,
    SIZE,
    VELOCITY,
    X,
    push_carts,
)

SUCCESS_STEPS = 100_000
DAMPING_STEPS = 1_000
STARTS_TO_PASS = 200
START = (0.0, 0.0, 0.07, 0.0)  # x, its velocity, the long pole's angle and its spin

_TRACK_LIMIT, _ANGLE_LIMIT = 2.4, 36 * math.pi / 180
_WINDOW = 100  # the last steps, over which Gruau's fitness sums the wobble


class _Episode(Record):
    network: int
    start: Annotated[Array, (np.float64, 4)]
    steps: int
    wobble: float


_FORCE = (Actuator("force", default=0.5),)
_GENERALISATION_STARTS = np.array(
    list(itertools.product((-0.9, -0.5, 0.0, 0.5, 0.9), repeat=4))
) * (2.16, 1.35, 3.6 * math.pi / 180, 8.6 * math.pi / 180)


@attrs.frozen
class DoublePole:
    """Fitness is the steps survived. Solved at 100,000."""

    start: tuple[float, ...] = START
    steps: int = SUCCESS_STEPS
    facts = Facts(
        "double-pole",
        (
            Sensor("cart", 2, labels=("position", "velocity")),
            Sensor("long_pole", 2, labels=("angle", "spin")),
            Sensor("short_pole", 2, labels=("angle", "spin")),
        ),
        _FORCE,
        has_criterion=True,
    )

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        steps = run_episodes(networks, np.arange(len(networks)), self.start, self.steps)["steps"]
        return Scores(steps.astype(np.float64), steps == self.steps, np.full(len(steps), np.nan))


@attrs.frozen
class DoublePoleNoVelocity:
    """Fitness is Gruau's, which rewards bringing the cart to rest. Only the test can solve it."""

    start: tuple[float, ...] = START
    steps: int = SUCCESS_STEPS
    facts = Facts(
        "double-pole-no-velocity",
        (Sensor("cart"), Sensor("long_pole"), Sensor("short_pole")),
        _FORCE,
        needs_memory=True,
        tested=True,
        has_criterion=True,
    )

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        episodes = run_episodes(networks, np.arange(len(networks)), self.start, DAMPING_STEPS)
        scores, lasted = Scores.blank(len(networks)), episodes["steps"] >= _WINDOW
        scores.fitness[:] = 0.1 * episodes["steps"] / DAMPING_STEPS
        scores.fitness[lasted] += 0.9 * 0.75 / episodes["wobble"][lasted]
        return scores

    def test(self, networks: Networks, seed: int) -> Scores:
        """Last 100,000 steps, then 1,000 from at least 200 of 625 starts.

        The score is the number of those starts, less the share of the 100,000 steps not lasted.
        """
        steps = run_episodes(networks, np.arange(len(networks)), self.start, self.steps)["steps"]
        scores = Scores.blank(len(networks))
        scores.fitness[:] = steps / self.steps - 1.0
        for network in np.flatnonzero(steps == self.steps):
            same = np.full(len(_GENERALISATION_STARTS), network)
            tries = run_episodes(networks, same, _GENERALISATION_STARTS, DAMPING_STEPS)
            scores.fitness[network] = np.count_nonzero(tries["steps"] == DAMPING_STEPS)
        scores.solved[:] = scores.fitness >= STARTS_TO_PASS
        return scores


class _Rig(NamedTuple):
    """Lanes in which episodes run side by side. Those in use are always the first."""

    episode: Array
    network: Array
    carts: Array
    forces: Array
    scratch: Array
    sigmoid_queue: Queue
    sine_queue: Queue
    values: Array
    wobbles: Array  # a ring of the last steps, for each lane


def run_episodes(
    networks: Networks, which: Array, starts: Array | tuple[float, ...], limit: int
) -> Array:
    episodes = np.zeros(len(which), _Episode.dtype)
    episodes["network"], episodes["start"] = which, starts
    rig = _Rig(
        episode=np.empty(LANES, np.int64),
        network=np.empty(LANES, np.int64),
        carts=aligned_zeros(SIZE),
        forces=np.zeros(LANES),
        scratch=aligned_zeros(SCRATCH_SIZE),
        sigmoid_queue=Queue.with_room(LANES),
        sine_queue=Queue.with_room(LANES),
        values=networks.programs.new_values(LANES),
        wobbles=np.zeros((LANES, _WINDOW)),
    )
    _run(networks.programs, episodes, limit, rig)
    return episodes


@compiled
def _run(programs: Programs, episodes: Array, limit: int, rig: _Rig) -> None:
    started = used = 0
    while used or started < len(episodes):
        while used < LANES and started < len(episodes):
            rig.episode[used], rig.network[used] = started, episodes[started].network
            for variable in range(4):
                rig.carts[variable * LANES + used] = episodes[started].start[variable]
            rig.carts[SHORT_ANGLE + used] = rig.carts[SHORT_SPIN + used] = 0.0
            forget(programs, rig.network[used], rig.values, used)
            started, used = started + 1, used + 1
        _act(programs, rig, used)
        push_carts(rig.carts, rig.forces, rig.scratch, used)
        for lane in range(used - 1, -1, -1):
            if _is_over(episodes[rig.episode[lane]], limit, rig, lane):
                used -= 1
                _move(rig, used, lane)


@inlined
def _move(rig: _Rig, source: int, lane: int) -> None:
    """The source is left at rest, so that its numbers stay cheap to compute with."""
    rig.episode[lane], rig.network[lane], rig.forces[source] = (
        rig.episode[source],
        rig.network[source],
        0.0,
    )
    for variable in range(0, SIZE, LANES):
        rig.carts[variable + lane] = rig.carts[variable + source]
        rig.carts[variable + source] = 0.0
    for slot in range(len(rig.values)):
        rig.values[slot, lane] = rig.values[slot, source]
    for at in range(_WINDOW):
        rig.wobbles[lane, at] = rig.wobbles[source, at]


@inlined
def _act(programs: Programs, rig: _Rig, used: int) -> None:
    carts, values = rig.carts, rig.values
    for lane in range(used):
        values[0, lane] = carts[X + lane] / 4.8
        if programs.inputs == 3:
            values[1, lane] = carts[LONG_ANGLE + lane] / 0.52
            values[2, lane] = carts[SHORT_ANGLE + lane] / 0.52
        else:
            values[1, lane] = carts[VELOCITY + lane] / 2.0
            values[2, lane] = carts[LONG_ANGLE + lane] / 0.52
            values[3, lane] = carts[LONG_SPIN + lane] / 2.0
            values[4, lane] = carts[SHORT_ANGLE + lane] / 0.52
            values[5, lane] = carts[SHORT_SPIN + lane] / 2.0
    if used > 1 and not programs.pending:
        step_lanes(programs, rig.network[:used], values, rig.sigmoid_queue, rig.sine_queue)
    else:
        for lane in range(used):
            step_lane(programs, rig.network[lane], values, lane)
    for lane in range(used):
        action = maths.clip(output(programs, rig.network[lane], 0, values, lane), 0.0, 1.0)
        rig.forces[lane] = 20.0 * (action - 0.5)


@inlined
def _is_over(episode: _Episode, limit: int, rig: _Rig, lane: int) -> bool:
    """Count the step if the poles are still up, which they are not if the force was NaN."""
    carts = rig.carts
    x, angle = abs(carts[X + lane]), abs(carts[LONG_ANGLE + lane])
    if (
        x <= _TRACK_LIMIT
        and angle <= _ANGLE_LIMIT
        and abs(carts[SHORT_ANGLE + lane]) <= _ANGLE_LIMIT
    ):
        wobble = x + abs(carts[VELOCITY + lane]) + angle + abs(carts[LONG_SPIN + lane])
        rig.wobbles[lane, episode.steps % _WINDOW] = wobble
        episode.steps += 1
        if episode.steps < limit:
            return False
    for at in range(_WINDOW if episode.steps >= _WINDOW else 0):
        episode.wobble += rig.wobbles[lane, at]
    return True

"""Lehman and Stanley's mazes (2011), in which heading for the goal leads into a dead end.

The walls are Joel Lehman's, from his mazerobot-python (MIT licence, 2013).
"""

import math

import numpy as np

from ...kernel.networks.network import Networks
from ...kernel.networks.programs import Programs
from ...kernel.networks.stepping import forget, output, step_lane
from ...kernel.numeric import maths
from ...kernel.numeric.arrays import Array, frozen
from ...kernel.numeric.jit import compiled, inlined
from ...kernel.task import Actuator, Facts, Scores, Sensor

_RADIUS, _REACH, _GOAL_RADIUS, _STEPS = 8.0, 100.0, 5.0, 400
_SPEED_MAX = 3.0  # and the most degrees of a turn
_FITNESS_AT_GOAL = 300.0
_DEGREE = math.pi / 180
_ROOT_HALF = math.sqrt(0.5)
#: The cosine and sine of each rangefinder's angle: -90, -45, 0, 45, 90 and 180 degrees.
_RAYS = (
    (0.0, -1.0),
    (_ROOT_HALF, -_ROOT_HALF),
    (1.0, 0.0),
    (_ROOT_HALF, _ROOT_HALF),
    (0.0, 1.0),
    (-1.0, 0.0),
)
_WALLS_MAX = 16  # they are padded to this, so that the loops over them fill vector registers

_MEDIUM = """293 7 289 130, 289 130 6 134, 6 134 8 5, 8 5 292 7, 241 130 58 65, 114 7 73 42,
    130 91 107 46, 196 8 139 51, 219 122 182 63, 267 9 214 63, 271 129 237 88"""
_HARD = """41 5 3 8, 3 8 4 49, 4 49 57 53, 4 49 7 202, 7 202 195 198, 195 198 186 8, 186 8 39 5,
    56 54 56 157, 57 106 158 162, 77 201 108 164, 6 80 33 121, 192 146 87 91, 56 55 133 30"""


class Maze:
    """Fitness is 300 less the robot's last distance from the goal. Its measures are its place."""

    def __init__(
        self, name: str, walls: str, start: tuple[float, float], goal: tuple[float, float]
    ) -> None:
        ends = np.array([wall.split() for wall in walls.split(",")], np.float64)
        starts, extents = ends[:, :2], ends[:, 2:] - ends[:, :2]
        #: A row each for x and y of the walls' starts, and for x and y of their extents.
        self.walls = frozen(np.resize(np.hstack([starts, extents]), (_WALLS_MAX, 4)).T.copy())
        self.start, self.goal = start, goal
        corners = ends.reshape(-1, 2)
        self.facts = Facts(
            name,
            (
                Sensor("range", 6, labels=("-90", "-45", "0", "45", "90", "180")),
                Sensor("goal", 4, labels=("ahead", "90", "behind", "-90")),
            ),
            (Actuator("turn", default=0.5), Actuator("speed", default=0.5)),
            needs_memory=True,
            has_criterion=True,
            measure_ranges=tuple(
                zip(corners.min(axis=0).tolist(), corners.max(axis=0).tolist(), strict=True)
            ),
        )

    def evaluate(self, networks: Networks, seed: int) -> Scores:
        programs, ends = networks.programs, np.empty((len(networks), 3))
        places = (*self.start, *self.goal)
        _drive(programs, programs.new_values(1), self.walls, places, np.empty(_WALLS_MAX), ends)
        scores = Scores.blank(len(networks))
        scores.fitness[:] = _FITNESS_AT_GOAL - ends[:, 2]
        scores.solved[:] = ends[:, 2] < _GOAL_RADIUS
        scores.measures = dict(enumerate(ends[:, :2]))
        return scores


def medium() -> Maze:
    return Maze("maze-medium", _MEDIUM, (30.0, 22.0), (270.0, 100.0))


def hard() -> Maze:
    return Maze("maze-hard", _HARD, (36.0, 184.0), (31.0, 20.0))


@compiled
def _drive(
    programs: Programs,
    values: Array,
    walls: Array,
    places: tuple[float, float, float, float],
    gaps: Array,
    ends: Array,
) -> None:
    """Each robot's last x and y, and its distance from the goal. `gaps` is scratch."""
    for network in range(len(ends)):
        forget(programs, network, values, 0)
        x, y, goal_x, goal_y = places
        heading = turn = speed = 0.0
        for _ in range(_STEPS):
            cos, sin = maths.cos(heading * _DEGREE), maths.sin(heading * _DEGREE)
            for ray in range(len(_RAYS)):
                along, across = _RAYS[ray]
                ray_x, ray_y = cos * along - sin * across, sin * along + cos * across
                values[ray, 0] = _range(walls, x, y, ray_x, ray_y, gaps) / _REACH
            ahead = (goal_x - x) * cos + (goal_y - y) * sin
            aside = (goal_y - y) * cos - (goal_x - x) * sin
            quadrant = 2 * (ahead <= 0) if abs(ahead) > abs(aside) else 1 + 2 * (aside <= 0)
            for each in range(4):
                values[len(_RAYS) + each, 0] = each == quadrant
            step_lane(programs, network, values, 0)
            turn = _pushed(turn, output(programs, network, 0, values, 0))
            speed = _pushed(speed, output(programs, network, 1, values, 0))
            heading += turn
            if not _touches(walls, x + speed * cos, y + speed * sin):
                x, y = x + speed * cos, y + speed * sin
            distance = np.sqrt((goal_x - x) * (goal_x - x) + (goal_y - y) * (goal_y - y))
            if distance < _GOAL_RADIUS:
                break
        ends[network, 0], ends[network, 1], ends[network, 2] = x, y, distance


@inlined
def _pushed(rate: float, answer: float) -> float:
    """An answer of NaN leaves the rate as it is."""
    push = maths.clip(answer, 0.0, 1.0) - 0.5 if answer == answer else 0.0
    return maths.clip(rate + push, -_SPEED_MAX, _SPEED_MAX)


@inlined
def _range(walls: Array, x: float, y: float, ray_x: float, ray_y: float, gaps: Array) -> float:
    """How far a ray goes before it meets a wall, up to the reach."""
    for wall in range(_WALLS_MAX):
        to_x, to_y = walls[0, wall] - x, walls[1, wall] - y
        wall_x, wall_y = walls[2, wall], walls[3, wall]
        scale = 1.0 / (ray_x * wall_y - ray_y * wall_x)
        gap, share = (to_x * wall_y - to_y * wall_x) * scale, (to_x * ray_y - to_y * ray_x) * scale
        gaps[wall] = gap if (gap > 0.0) & (share > 0.0) & (share < 1.0) else _REACH
    least = _REACH
    for wall in range(_WALLS_MAX):
        least = gaps[wall] if gaps[wall] < least else least
    return least


@inlined
def _touches(walls: Array, x: float, y: float) -> bool:
    touched = 0
    for wall in range(_WALLS_MAX):
        from_x, from_y = x - walls[0, wall], y - walls[1, wall]
        wall_x, wall_y = walls[2, wall], walls[3, wall]
        along = (from_x * wall_x + from_y * wall_y) / (wall_x * wall_x + wall_y * wall_y)
        share = maths.clip(along, 0.0, 1.0)
        off_x, off_y = from_x - share * wall_x, from_y - share * wall_y
        touched += off_x * off_x + off_y * off_y < _RADIUS * _RADIUS
    return touched > 0

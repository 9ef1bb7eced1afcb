"""The families that controllers are validated on. None is trained on."""

import csv
import functools
import tempfile
from pathlib import Path

import numpy as np

from evotape.experiments.problems.resolve import load_task
from evotape.experiments.tasks.single_pole import SinglePole
from evotape.experiments.tasks.truth_tables import all_cases, truth_table
from evotape.experiments.training.exams import Exam, all_right, close_fit, facts_of, marked
from evotape.experiments.training.families import Trial


def number_of(bits):
    return 2 ** np.arange(len(bits))[::-1] @ bits


def scrambled(random, name, bits, rule, cap):
    """A Boolean function, with its inputs shuffled and some of them negated."""
    cases = all_cases(bits)
    targets = np.atleast_2d(rule(cases))
    inputs = (cases ^ random.integers(2, size=(bits, 1)))[random.permutation(bits)]
    return Trial(truth_table(facts_of(name, bits, len(targets)), inputs, targets), cap)


def sequence(name, inputs, targets, cap):
    inputs = np.atleast_2d(inputs)
    facts = facts_of(name, len(inputs), needs_memory=True)
    return Trial(Exam(facts, inputs, all_right(targets), inputs.shape[1]), cap)


def most_right(targets, share):
    """Squared error, solved when this share of the cases is right."""

    def mark(answers):
        errors = np.abs(answers[:, 0] - targets)
        return marked(-np.square(errors).sum(axis=1), (errors < 0.5).mean(axis=1) >= share)

    return mark


class Walk:
    """A point that a network steers. `move` gives the next state from the state and the outputs."""

    def __init__(self, name, start, outputs, steps, move, mark):
        self.facts = facts_of(name, len(start), outputs)
        self.start, self.steps, self.move, self.mark = start, steps, move, mark

    def evaluate(self, networks, seed):
        states = np.tile(self.start, (len(networks), 1))
        for _ in range(self.steps):
            states = self.move(states, 2 * networks.activate(states) - 1)
        return self.mark(states)


def symmetry(random):
    """Is a string of four or five bits a palindrome?"""
    bits = random.integers(4, 6)
    return scrambled(random, "symmetry", bits, lambda c: (c == c[::-1]).all(axis=0), 20_000)


def decoder(random):
    """Two bits to the one of four outputs that they name, beside a bit that does not matter."""
    return scrambled(random, "decoder", 3, lambda c: number_of(c[:2]) == np.c_[:4], 15_000)


def clusters(random):
    """Two classes, of five clusters each, by turns around a circle."""
    turns = np.arange(60) % 10 * np.pi / 5 + random.uniform(0, np.pi)
    points = np.array([np.cos(turns), np.sin(turns)]) + random.normal(0, 0.08, (2, 60))
    return Trial(Exam(facts_of("clusters", 2), points, most_right(np.arange(60) % 2, 0.95)), 25_000)


def toggle(random):
    """Memory: each pulse flips the output."""
    pulses = random.permutation(20) < 8
    return sequence("toggle", pulses, pulses.cumsum() % 2, 20_000)


def single_pole(random):
    return Trial(SinglePole(), 6000)


def detour(random):
    """Deceptive: a cup stands between the start and the goal, and fitness is nearness."""
    width, goal = random.uniform(0.3, 0.5), np.array([random.uniform(-0.2, 0.2), 0.6])

    def move(at, push):
        to = (at + 0.2 * push).clip(-1.5, 1.5)
        hits_base = (np.abs(to[:, 0]) < width) & (at[:, 1] * to[:, 1] <= 0)
        crosses = (np.abs(at[:, 0]) < width) != (np.abs(to[:, 0]) < width)
        hits_side = crosses & (to[:, 1] > -0.5) & (to[:, 1] < 0)
        return np.where((hits_base | hits_side)[:, None], at, to)

    def mark(at):
        apart = np.hypot(*(at - goal).T)
        return marked(-apart, apart < 0.05)

    return Trial(Walk("detour", np.array([0.0, -0.35]), 2, 16, move, mark), 15_000)


def polynomial(random):
    """A noisy cubic."""
    points = random.uniform(-1, 1, 40)
    clean = np.prod(points[:, None] - [-0.7, 0, 0.7] - random.uniform(-0.15, 0.15, 3), axis=1)
    targets = clean / clean.std() + random.normal(0, 0.1, 40)
    facts = facts_of("polynomial", 1, linear_outputs=True)
    return Trial(Exam(facts, points, close_fit(targets, 0.9)), 20_000)


@functools.cache
def environment(name, **options):
    return load_task(f"gym:{name}", options).task


def cart_pole(random):
    return Trial(environment("CartPole-v1"), 5000)


def mountain_car(random):
    """One episode an evaluation. Solved by a mean return of -150, where Gymnasium asks -110."""
    return Trial(environment("MountainCar-v0", episodes=1, goal=-150), 2500)


TABLES = {"iris": 0.97, "wine": 0.99, "breast_cancer": 0.93, "diabetes": 0.54}


@functools.cache
def table(name):
    from sklearn import datasets

    data = getattr(datasets, f"load_{name}")()
    problem = "regression" if name == "diabetes" else "classification"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.csv")
        with path.open("w", newline="") as file:
            rows = np.column_stack([data.data, data.target]).tolist()
            csv.writer(file).writerows([[*data.feature_names, "answer"], *rows])
        return load_task(path, {"target": "answer", "problem": problem, "goal": TABLES[name]}).task


def tables(random):
    """Four public tables that come with scikit-learn, each with a goal for its training rows."""
    return Trial(table(random.choice(list(TABLES))), 10_000)


def adder(random):
    """The sum and the carry of three bits."""
    return scrambled(random, "adder", 3, lambda c: c.sum(axis=0) >> np.c_[:2] & 1, 25_000)


def rings(random):
    """Tell a ring from the disc inside it."""
    is_ring, turns = np.arange(60) % 2, random.uniform(0, 2 * np.pi, 60)
    radii = 0.7 * is_ring + random.uniform(0, 0.4, 60)
    points = radii * [np.cos(turns), np.sin(turns)] + random.uniform(-0.3, 0.3, (2, 1))
    return Trial(Exam(facts_of("rings", 2), points, most_right(is_ring, 1.0)), 20_000)


def pattern(random):
    """Memory: say when the last four bits were a given four."""
    bits, wanted = random.permutation(40) % 2, random.integers(2, size=4)
    bits[5:9] = bits[25:29] = wanted
    found = [*[np.nan] * 3, *((bits[at : at + 4] == wanted).all() for at in range(37))]
    return sequence("pattern", bits, found, 20_000)


def lure(random):
    """Deceptive: one input gives the answer in seven cases of eight. Two others always do."""
    cases = all_cases(4)
    targets = cases[0] ^ cases[1]
    cases[2] = targets ^ (random.permutation(16) < 2)
    return Trial(truth_table(facts_of("lure", 4), cases, targets), 20_000)


def peaks(random):
    """Many niches: eight hills in the space of four answers, and only the highest counts."""
    centres, heights = random.uniform(0.1, 0.9, (8, 4)), np.linspace(1, 0.75, 8)

    def mark(answers):
        apart = np.sqrt(np.square(answers - centres).sum(axis=2))
        fitness = (heights - apart).max(axis=1)
        return marked(fitness, fitness > 0.97)

    return Trial(Exam(facts_of("peaks", 4), np.eye(4), mark), 15_000)


def hierarchy(random):
    """Deceptive, with many niches: Watson's hierarchical if-and-only-if, over 16 answers."""
    flips = np.tile(random.permutation(4) % 2, 4) ^ (np.arange(16) // 4 == random.integers(4))

    def mark(answers):
        bits = (answers[:, 0] > 0.5) ^ flips
        sums = [(size, bits.reshape(len(bits), -1, size).sum(axis=2)) for size in (2, 4, 8, 16)]
        fitness = sum(size * (ones % size == 0).sum(axis=1) for size, ones in sums)
        return marked(fitness.astype(float), fitness == 64)

    return Trial(Exam(facts_of("hierarchy", 4), all_cases(4), mark), 25_000)


def retina(random):
    """Modular: the left pair of bits differs, and so does the right pair."""
    return scrambled(random, "retina", 4, lambda c: (c[0] ^ c[1]) & (c[2] ^ c[3]), 20_000)


def segments(random):
    """Three of the seven segments that show the digits 0 to 7."""
    lit = np.array([0x3F, 0x06, 0x5B, 0x4F, 0x66, 0x6D, 0x7D, 0x07])
    chosen = random.permutation(7)[:3, None]
    return scrambled(random, "segments", 3, lambda c: lit[number_of(c)] >> chosen & 1, 25_000)


def rhythm(random):
    """Memory: play a beat of period three or four, with no input after the first step."""
    period = random.integers(3, 5)
    return sequence("rhythm", np.arange(16) == 0, np.arange(16) % period == period - 1, 20_000)


def docking(random):
    """Bring a puck to rest at the origin, against a steady wind."""
    wind, turn = random.uniform(-0.4, 0.4, 2), random.uniform(0, 2 * np.pi)

    def move(state, push):
        speed = state[:, 2:] + 0.3 * (push + wind)
        return np.hstack([state[:, :2] + 0.3 * speed, speed])

    def mark(state):
        apart = np.abs(state).sum(axis=1)
        return marked(-apart, apart < 0.05)

    start = np.array([np.cos(turn), np.sin(turn), 0, 0])
    return Trial(Walk("docking", start, 2, 12, move, mark), 15_000)


NICHES = [peaks, hierarchy, retina, segments, detour]
VALIDATION = [
    *(symmetry, decoder, clusters, toggle, single_pole, polynomial, cart_pole, mountain_car),
    *(tables, adder, rings, pattern, lure, rhythm, docking, *NICHES),
]

"""The cache of compiled code, and the checks on it."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support.runs import ROOT

PROGRAM = "from evotape.experiments.tasks.probe import answer; print(answer())"
PROBE = """
from ...kernel.deep.constants import FROM_THE_KERNEL
from ...kernel.numeric.jit import compiled
from ..elsewhere.constants import FROM_BESIDE

@compiled
def answer():
    return FROM_THE_KERNEL + FROM_BESIDE
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.mark.slow
def test_an_edit_in_any_folder_is_compiled_and_no_edit_is_not():
    shutil.copytree(
        ROOT / "kernel" / "numeric",
        "evotape/kernel/numeric",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    shutil.copy(ROOT / "kernel" / "errors.py", "evotape/kernel")
    for folder in ("", "kernel/", "experiments/"):
        write(f"evotape/{folder}__init__.py", "")
    write("evotape/experiments/tasks/probe.py", PROBE)

    def answer(from_the_kernel, from_beside):
        write("evotape/kernel/deep/constants.py", f"FROM_THE_KERNEL = {from_the_kernel}")
        write("evotape/experiments/elsewhere/constants.py", f"FROM_BESIDE = {from_beside}")
        printed = subprocess.check_output([sys.executable, "-B", "-c", PROGRAM])
        return int(printed), len(list(Path().rglob("*.nbc")))

    assert [answer(1, 10), answer(2, 10), answer(2, 20)] == [(11, 1), (12, 2), (22, 3)]
    assert answer(1, 10) == (11, 3)


def test_with_bounds_checks_a_wild_index_and_a_change_of_types_are_errors():
    write(
        "probe.py",
        """
import numpy as np, pytest
from evotape.kernel.numeric.jit import unchecked

@unchecked
def item(values, at):
    return values[at]

assert item(np.ones(3), 2) == 1
pytest.raises(IndexError, item, np.ones(3), 3)
pytest.raises(IndexError, item, np.ones(3), -9)
pytest.raises(TypeError, item, np.ones(3, int), 0)
print("refused")
""",
    )
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    assert subprocess.check_output([sys.executable, "probe.py"], env=checked) == b"refused\n"


def test_the_wheel_lists_every_package():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join([name, *path.parent.relative_to(ROOT / folder).parts])
        for name, folder in setup["package-dir"].items()
        for path in (ROOT / folder).rglob("__init__.py")
    }
    assert set(setup["packages"]) == found

import runpy
import shutil
import sys

import nbclient
import nbformat
import pytest
from jupyter_client.manager import AsyncKernelManager

import evotape
from support.runs import ROOT

EXPECTED = {
    "boxes": "33 by 33: the answer is 0.",
    "cart_pole": "solved: True; a new episode returns",
    "decoy_sensors": "solved: True",
    "fitness_function": "solved: True; f(1) = 0.",
    "game_loop": "solved: True",
    "neat_python_xor": "solved: True",
    "own_controller": "solved: True",
    "table": "test: accuracy",
    "workers": "same digest: True",
}
#: tests/kernel/test_own_stages.py and test_operators.py run these.
PLUGINS = {
    f"own_{each}" for each in ("operator", "selection", "speciation", "crossover", "activation")
}


def test_every_example_is_run():
    assert {path.stem for path in (ROOT / "examples").glob("*.py")} == {*EXPECTED, *PLUGINS}


@pytest.mark.parametrize("name", EXPECTED)
def test_an_example_works_and_leaves_a_tape_that_verifies(name, capsys, monkeypatch, tmp_path):
    if name == "cart_pole":
        pytest.importorskip("gymnasium")
    monkeypatch.setattr(sys, "argv", [name])
    names = runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert EXPECTED[name] in capsys.readouterr().out
    assert evotape.verify(next(tmp_path.glob("runs/*.tape")), plugin=names.get("impatient"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # of Jupyter's paths and event loops
def test_the_notebook_runs_to_its_end():
    shutil.copy(ROOT / "examples" / "apples.csv", ".")
    notebook = nbformat.read(ROOT / "examples" / "explained.ipynb", 4)
    # Over a pipe in this folder, as the kernel would otherwise open ports.
    manager = AsyncKernelManager(transport="ipc", ip="kernel")
    nbclient.NotebookClient(notebook, manager, timeout=600).execute(cleanup_kc=True)
    shown = str([cell.outputs for cell in notebook.cells if cell.cell_type == "code"])
    assert "Its connections" in shown and "accuracy" in shown and evotape.verify("apples.tape")

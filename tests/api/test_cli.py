import json
import os
import pty
import select
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import evotape
from evotape import cli
from evotape.cli import commands
from support.runs import COMMAND, SMALL, command


@pytest.fixture
def call(capfd):
    """The command line in this process: its exit status, stdout and stderr."""

    def call(*arguments):
        status = cli.execute([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return call


def test_the_main_job(call):
    status, out, _ = call("run", "double-pole", "--seed", 1, "--out", "pole.tape", "--json")
    ran = json.loads(out)
    assert status == 0 and ran["solved"] and ran["best_fitness"] == 100_000
    assert ran.items() <= json.loads(call("info", "pole.tape", "--json")[1]).items()
    assert (
        json.loads(call("replay", "pole.tape", "--json")[1])["state_digest"] == ran["state_digest"]
    )
    assert "generation    5\n" in call("replay", "pole.tape", "--generation", 5)[1]
    assert call("verify", "pole.tape")[0] == 0
    assert (
        "sample_weights"
        in call("sql", "select operator, count(*) from mutations group by 1", "pole.tape")[1]
    )
    assert ran["digest"] in call("info", "pole.tape")[1]


def test_resume_fork_diff_and_salvage(call, xor_tape):
    options = ["--seed=1", "--population=30", "--keep-going"]
    assert call("run", "xor", "--out=a.tape", "--generations=4", *options)[0] == 0
    assert call("diff", "a.tape", xor_tape)[0] == 1
    assert (
        json.loads(call("resume", "a.tape", "--generations=12", "--json")[1])["generations"] == 12
    )
    assert call("diff", "a.tape", xor_tape)[0] == 0
    assert call("fork", "a.tape", "--at=3", "--out=b.tape", "--set", "mutation_rate=.25")[0] == 0
    status, out, _ = call("diff", "a.tape", "b.tape")
    assert status == 1 and "0.25 in B" in out and "generation 4" in out
    assert "forked" in call("info", "b.tape")[1]
    assert json.loads(call("salvage", "a.tape", "--out=c.tape", "--json")[1])["generations"] == 12


def test_explain_report_export_and_the_list_of_tables(call, xor_tape):
    assert "worth" in call("explain", xor_tape)[1]
    assert json.loads(call("explain", xor_tape, "--species=0", "--json")[1])["sections"]
    assert call("report", xor_tape, "--out=a.html")[:2] == (0, "a.html\n")
    assert call("export", xor_tape, "--out=a.csv", "--first-parent")[0] == 0
    assert "operator_yield(phases := 2)" in call("sql", "--list")[1]
    assert "The other parent" in call("sql", "--list", "genomes")[1]
    assert call("sql", "from runs")[0] == 2


def test_a_trained_controller_says_the_command_that_makes_it_again(call):
    if not find_spec("cma"):
        pytest.skip("the train extra is not installed")
    brief = ["--rounds=1", "--runs=1", "--candidates=4", "--workers=1"]
    assert call("train", "--out=a.json", "--task=xor", "--evaluations=300", *brief)[0] == 0
    made = Path("a.json").read_text()
    words = shlex.split(json.loads(made)["training"]["command"])
    assert call(*words[1:], "--overwrite", "--workers=1")[0] == 0
    assert Path("a.json").read_text() == made
    assert call("run", "xor", "--controller=a.json", "--seed=1")[0] == 0


def test_sweep_and_compare(call):
    shared = ["sweep", "xor", "--seeds=0..7", "--evaluations=3000", "--workers=1"]
    assert "evaluations per success" in call(*shared, "--out=a")[1]
    crippled = json.loads(call(*shared, "--out=b", "--set=add_neuron_rate=0", "--json")[1])
    assert crippled["evaluations_per_success"] == "inf"
    status, out, _ = call("compare", "a", "b")
    assert status == 1 and "B is worse" in out and "add_neuron_rate" in out
    assert call("compare", "b", "a", "--json")[0] == 0


def test_verify_goes_through_every_tape_and_exits_with_the_worst(call):
    Path("task.py").write_text("import time\ndef f(network): return time.perf_counter()")
    evotape.run("task.py:f", inputs=1, outputs=1, out="a.tape", **SMALL)
    assert call("verify", "a.tape")[0] == 0
    status, out, _ = call("verify", "a.tape", "--evaluate", "--task=task.py:f")
    assert status == 1 and "the evaluator changed" in out
    Path("0.tape").write_text("no")
    status, out, err = call("verify", "*.tape")
    assert status == 2 and "a.tape: ok" in out and "0.tape is not a tape" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "xro"], "nearest valid one is 'xor'"),
        (["run", "xor", "--set", "populaton=3"], "'population'"),
        (["run", "xor", "--out", "."], "it is a folder"),
        (["run", "missing.py:f"], "cannot read missing.py"),
        (["info", "missing.tape"], "no such file"),
        (["replay", __file__], "is not a tape"),
        (["sql", "select 1", "missing.tape"], "no tape at"),
        (["compare", ".", "."], "is not a sweep"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(call, arguments, message):
    status, out, err = call(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert list(Path().iterdir()) == []


def test_a_fitness_function_that_raises_shows_its_own_traceback_and_the_genome(call):
    Path("task.py").write_text("def f(network):\n    return 1 / (network.genome_id - 7)\n")
    status, _, err = call("run", "task.py:f", "--inputs=1", "--outputs=1", "--out=a.tape")
    assert status == 2 and 'task.py", line 2' in err and "genome 7" in err
    assert err.count("File ") == 1


def test_nan_is_shown_and_json_stays_json(call):
    Path("task.py").write_text(
        "def f(network): return float('nan' if network.genome_id % 2 else 'inf')"
    )
    arguments = [
        "run",
        "task.py:f",
        "--inputs=1",
        "--outputs=1",
        "--generations=1",
        "--population=10",
    ]
    assert "5 were NaN" in call(*arguments)[1]
    assert json.loads(call(*arguments, "--json")[1])["best_fitness"] == "inf"


def test_text_stays_text_in_every_format(call, xor_tape):
    query = "select '=1+1' as a, -1.5 as b, '[red]x' || chr(27) as c, null as d"
    assert (
        call("sql", query, xor_tape, "--format=csv")[1].splitlines()[1] == "'=1+1,-1.5,[red]x\x1b,"
    )
    assert "[red]x\\x1b" in call("sql", query, xor_tape)[1]
    rows = json.loads(call("sql", query, xor_tape, "--format=json")[1])
    assert rows == [{"a": "=1+1", "b": -1.5, "c": "[red]x\x1b", "d": None}]


def test_the_lists_of_tasks_and_settings(call):
    assert "double-pole-no-velocity" in call("tasks")[1]
    Path("a.toml").write_text(call("settings", "--preset=neat2002")[1])
    digests = {
        evotape.run("xor", record=False, **SMALL, **source).digest
        for source in ({"config": "a.toml"}, {"preset": "neat2002"})
    }
    assert len(digests) == 1


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["info", "TAPE"]])
def test_help_and_info_compile_nothing(xor_tape, arguments):
    arguments = [str(xor_tape) if each == "TAPE" else each for each in arguments]
    done = command(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert (
        done.returncode == 0 and "evotape.cli.display" in done.stderr and "numba" not in done.stderr
    )


def test_a_file_that_the_users_code_leaves_open_is_flushed():
    Path("mine.py").write_text(
        "log = open('log', 'w')\ndef fitness(network):\n    return log.write('x')\n"
    )
    sizes = ["--inputs=1", "--outputs=1", "--population=5", "--generations=2"]
    assert command("run", "mine.py:fitness", *sizes).returncode == 0
    assert Path("log").read_text() == "x" * 10


def test_a_terminal_gets_a_progress_bar_on_stderr():
    ours, theirs = pty.openpty()
    arguments = ["run", "xor", "--seed=1", "--generations=20", "--keep-going", "--json"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=theirs, env=environment
    ) as process:
        shown = b""
        while b"generation 19" not in shown:
            assert process.poll() is None or select.select([ours], [], [], 0)[0]
            shown += os.read(ours, 4096) if select.select([ours], [], [], 0.1)[0] else b""
        assert json.loads(process.communicate()[0])["generations"] == 20
    assert "━".encode() in shown


def test_every_command_is_a_python_function_and_every_public_name_loads():
    names = {each.callback.__name__ for each in commands.app.registered_commands} - {
        "tasks",
        "settings",
    }
    assert all(callable(getattr(evotape, name)) for name in names)
    assert all(getattr(evotape, name) for name in dir(evotape))
    hidden = subprocess.run([sys.executable, "-c", "import kernel"], capture_output=True)
    assert b"ModuleNotFoundError" in hidden.stderr

import subprocess
import sys

import pytest

GOLDEN_TEST = """
def test_xor(golden_tape):
    golden_tape("goldens/xor.tape", "xor", population=9, generations=4, set={{"mutation_rate": {}}})
"""


def run(pytester, *arguments):
    return pytester.runpytest_subprocess("-p", "no:hypothesispytest", *arguments)


@pytest.mark.slow
def test_a_golden_is_recorded_on_request_and_then_holds(pytester):
    pytester.makepyfile(GOLDEN_TEST.format(0.9))
    run(pytester).stdout.fnmatch_lines(["*no golden tape*--evotape-record*", "*1 failed*"])
    pytester.mkdir("goldens").joinpath("xor.tape").write_text("no tape, as after a bad checkout")
    run(pytester, "--evotape-record").assert_outcomes(passed=1)
    run(pytester).assert_outcomes(passed=1)
    pytester.makepyfile(GOLDEN_TEST.format(0.25))
    run(pytester).stdout.fnmatch_lines(
        ["mutation_rate: 0.9 in A, 0.25 in B", "They part at generation 1*"]
    )


@pytest.mark.slow
def test_assert_no_worse(pytester):
    pytester.makepyfile("""
        OPTIONS = dict(seeds="0..7", evaluations=3000, workers=1)
        def test_same(assert_no_worse):
            shared = {"species.target": 3}
            found = assert_no_worse("xor", candidate={"set": {}}, set=shared, **OPTIONS)
            assert not found.settings
        def test_crippled(assert_no_worse):
            assert_no_worse("xor", candidate={"set": {"add_neuron_rate": 0}}, **OPTIONS)
        def test_another_task(assert_no_worse):
            tasks = {"baseline": {"task": "parity-2"}, "candidate": {"task": "parity-9"}}
            assert_no_worse(**tasks, **OPTIONS | {"evaluations": 1000})
    """)
    result = run(pytester)
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.no_fnmatch_line("*SettingError*")
    result.stdout.fnmatch_lines(["*test_crippled*", "the candidate is worse*"])


def test_the_plugin_imports_next_to_nothing():
    program = """
import sys, pytest
before = set(sys.modules)
import evotape.pytest_plugin
print(*sorted(set(sys.modules) - before))
"""
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert imported == ["evotape", "evotape.pytest_plugin", "lazy_loader"]

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evotape.kernel.numeric import maths, rng


@given(st.floats(-700, 700))
def test_exp_is_within_a_few_units_of_libm(x):
    assert maths.exp(x) == pytest.approx(math.exp(x), rel=1e-15, abs=0)


@pytest.mark.parametrize("name", ["sin", "cos", "tanh"])
def test_the_others_match_libm(name):
    for x in [*np.linspace(-20, 20, 2001), 12345.678, -999_999.0]:
        assert getattr(maths, name)(x) == pytest.approx(getattr(math, name)(x), abs=2e-15)


@given(st.floats(1e-300, 1e300) | st.floats(0.5, 2))
def test_log_is_within_a_few_units_of_libm(x):
    assert maths.log(x) == pytest.approx(math.log(x), rel=1e-15, abs=0)


def test_normal_draws_are_normal():
    rng.keyed(stream := rng.Stream.new(), (4,))
    assert stats.kstest([rng.normal(stream) for _ in range(5000)], "norm").pvalue > 0.01


def test_extremes_saturate_and_nan_passes_through():
    assert maths.sigmoid(0.0) == 0.5
    assert (maths.tanh(math.inf), maths.tanh(-math.inf)) == (1.0, -1.0)
    assert abs(maths.sin(math.inf)) <= 1
    assert all(math.isnan(f(math.nan)) for f in (maths.exp, maths.sigmoid, maths.sin, maths.cos))


def test_neighbouring_genomes_draw_independent_uniform_numbers():
    rng.keyed(stream := rng.Stream.new(), (1, 2, 3))
    draws = []
    for genome in range(2000):
        rng.seek(stream, genome)
        draws.append([rng.uniform(stream) for _ in range(3)])
    draws = np.array(draws)
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.01
    assert abs(np.corrcoef(draws[:-1, 1], draws[1:, 0])[0, 1]) < 0.06
    assert len(np.unique(draws)) == draws.size


def test_every_part_of_a_key_matters():
    keys = {rng.derive_key(a, b, c) for a in range(12) for b in range(12) for c in range(12)}
    assert len(keys) == 12**3


def test_the_generator_for_plugins_has_its_stated_distributions():
    random = rng.Random(5)
    assert (
        stats.kstest([random.normal(2, 3) for _ in range(2000)], stats.norm(2, 3).cdf).pvalue > 0.01
    )
    assert {random.integer(3, 5) for _ in range(100)} == {3, 4, 5}
    assert rng.Random(5).uniform() == rng.Random(5).uniform() != rng.Random(6).uniform()


@pytest.mark.parametrize("key", [(0, 0, 0), (2**62, 7, 14)])
def test_compiled_code_makes_the_draws_of_random(key):
    random = rng.Random(*key)
    assert [rng.nth_uniform(key, nth) for nth in (1, 2)] == [random.uniform(), random.uniform()]

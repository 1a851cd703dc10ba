"""Encoding in chunks gives what encoding the whole would."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import make_smoothing_spline
from scipy.optimize import brentq

import stmotif_spark as stm
from stmotif_spark.analyses.motifs.encoding import Encoding, encode
from stmotif_spark.analyses.motifs.kernels import alphabet, cuts


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(2, 26), st.integers(2, 30), st.sampled_from([0.3, 3, 1e9]), st.booleans())
def test_quantiles_of_chunks_are_exact(seed, size, parts, spread, in_order):
    random = np.random.default_rng(seed)
    values = np.round(random.normal(size=random.integers(parts, 40_000)) * spread)
    values = np.sort(values) if in_order else values
    values[1:][random.random(len(values) - 1) < 0.1] = np.nan
    (found,) = cuts.find_cuts(lambda: iter(np.array_split(values, parts)), [size], "quantile")
    np.testing.assert_array_equal(found, np.unique(np.nanquantile(values, np.arange(size + 1) / size))[1:-1])


@pytest.mark.parametrize("breakpoints", ["quantile", "gaussian", "floor"])
@pytest.mark.parametrize("kind", ["f4", ">f4", "f2", "i2", "u1", "i8"])
def test_narrow_numbers_give_the_letters_of_float64(kind, breakpoints):
    random = np.random.default_rng(0)
    # Neighbouring float32 values, between which a cut has no float32 of its own.
    values = (100 + random.integers(0, 9, (1200, 1000)) * (2.0**-17 if "f4" in kind else 1)).astype(kind)
    narrow, wide = (
        next(encode(stm.read(typed), [Encoding(7, breakpoints)]))[2] for typed in (values, values.astype(float))
    )
    assert len(np.unique(wide)) > 3
    np.testing.assert_array_equal(narrow, wide)


def test_the_error_curve_and_its_spline():
    values = np.random.default_rng(1).gamma(2, size=5000)
    errors = alphabet.error_curve(lambda: iter(np.split(values, 5)), "quantile")
    scores = (values - values.mean()) / values.std(ddof=1)
    for size in (1, 2, 9, 25):
        letters = np.searchsorted(np.quantile(values, np.arange(1, size) / size), values)
        assert errors[size - 1] == pytest.approx(
            np.mean((scores - (np.bincount(letters, scores) / np.bincount(letters))[letters]) ** 2)
        )
    sizes = np.arange(1.0, 26)
    penalty = brentq(
        lambda lam: np.trace([make_smoothing_spline(sizes, y, lam=lam)(sizes) for y in np.eye(25)]) - 3, 1, 1e5
    )
    spline = make_smoothing_spline(sizes, errors, lam=penalty)
    np.testing.assert_allclose(alphabet.fit_spline(errors), [spline(sizes), spline(sizes, 2)], atol=2e-4)
    assert alphabet.choose_alphabet(errors) == spline(sizes, 2).argmax() + 1

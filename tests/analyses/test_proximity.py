"""Checks the proximity of groups of every size and density against simple implementations of its definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import stmotif_spark as stm

KEYS = {"alphabet": 2, "word": 1, "sigma": 1, "kappa": 1, "occurrences": "none"}


def proximity(present, **keys):
    """Return the proximity of the single group that the true cells of `present` form."""
    values = np.where(present, np.float32(1), np.nan)
    return stm.discover(values, block="x".join(map(str, present.shape)), **KEYS | keys).motifs.proximity.item()


def assert_matches_prim(present):
    """Compare the proximity with that from Prim's algorithm, which adds the nearest outside point at each step."""
    points, length = np.array(np.nonzero(present), float), 0.0
    count, square_to_tree = points.shape[1], np.full(points.shape[1], np.inf)
    for joined in range(1, count):
        offsets = points[:, joined:] - points[:, joined - 1, None]
        square_to_tree[joined:] = np.minimum(square_to_tree[joined:], np.einsum("ij,ij->j", offsets, offsets))
        pair = [joined, joined + square_to_tree[joined:].argmin()]
        points[:, pair], square_to_tree[pair] = points[:, pair[::-1]], square_to_tree[pair[::-1]]
        length += np.sqrt(square_to_tree[joined])
    assert proximity(present) == pytest.approx((count - 1) / length, rel=1e-11)


def scattered(seed, shape, count):
    present = np.zeros(shape, bool)
    present.flat[np.random.default_rng(seed).choice(present.size, count, replace=False)] = True
    return present


@pytest.mark.parametrize("count", [2, 3, 4, 5, 16, 17, 65, 200, 201, 256, 257, 1024, 1025])
@pytest.mark.parametrize(
    "shape", [(40, 40), (1440, 90), (3000, 30), (30_000, 3), (3, 30_000), (30, 40, 50), (2, 2, 9000)]
)
def test_every_size_at_every_distance(shape, count):
    assert_matches_prim(scattered(count, shape, count))


@pytest.mark.parametrize(
    ("shape", "count"), [((900, 700), 20_000), ((60, 70, 80), 24_000), ((4000, 12), 12_000), ((12, 4000), 9000)]
)
def test_more_candidate_edges_than_one_batch(shape, count):
    assert_matches_prim(scattered(0, shape, count))


@settings(max_examples=80)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(90, 80), (700, 9), (20, 18, 17), (5000, 1), (70, 2, 40)]),
    st.sampled_from([0, 1, 3]),
    st.booleans(),
)
def test_blobs_sheets_and_speckle(seed, shape, smoothing, hollow):
    random = np.random.default_rng(seed)
    field = gaussian_filter(random.normal(size=shape), smoothing)
    field = -np.abs(field) if hollow else field
    assert_matches_prim(field > np.quantile(field, random.uniform(0.4, 0.9)))


@pytest.mark.parametrize("shape", [(300, 300), (45, 45, 45)])
def test_a_solid_among_scattered_points(shape):
    present = scattered(0, shape, 600)
    present[tuple(slice(n // 3, n // 3 + round(1200 ** (1 / len(shape)))) for n in shape)] = True
    assert_matches_prim(present)


@pytest.mark.parametrize("width", [1, 3, 9])
def test_a_thin_diagonal(width):
    times, series = np.indices((1500, 1500))
    assert_matches_prim((np.abs(times - series) < width) & scattered(0, (1500, 1500), 1_500_000 // width))


@pytest.mark.parametrize("seed", range(3))
def test_the_last_digit_does_not_depend_on_other_groups(seed):
    values = np.full((1400, 1400), np.nan, np.float32)
    values[:70, :70] = values[70:90, :70][scattered(seed, (20, 70), 500)] = values[-1, -1] = 0
    alone = proximity(values == 0)
    values[500:, :300] = 1
    motifs = stm.discover(values, block="1400x1400", breakpoints="floor", **KEYS).motifs
    assert motifs.proximity[motifs.motif == "a"].item() == alone


@pytest.mark.parametrize(
    ("shape", "count"), [((40, 40), 4), ((40, 40), 500), ((60, 60), 1500), ((9, 60_000), 40), ((60, 900), 2000)]
)
def test_nearest_neighbours_take_the_first_of_equals(shape, count):
    present = scattered(count, shape, count)
    points = np.argwhere(present.T)
    squares = np.square(points[:, None] - points).sum(axis=2) + np.diag([10**12] * count)
    edges = {tuple(sorted(pair)) for pair in enumerate(squares.argmin(axis=1))}
    length = sum(np.sqrt(squares[edge]) for edge in edges)
    assert proximity(present, rules="stmotif") == pytest.approx(len(edges) / length, rel=1e-11)

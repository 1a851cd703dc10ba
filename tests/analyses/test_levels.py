"""`method: level`, against SciPy's labelling."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import stmotif_spark as stm

UNPREPARED = {"detrend": False, "normalize": "global", "surrogates": 0}


def labelled(values, above, below):
    """(cells, exceedance, first time, last time, peak) of each connected part, strongest first."""
    rows = []
    for beyond in (values - above, below - values):
        labels, count = ndimage.label(beyond > 0)
        for cells in (labels == number for number in range(1, count + 1)):
            times = np.nonzero(cells)[0]
            rows.append(
                (cells.sum(), beyond[cells].sum(), times.min(), times.max(), values[cells][beyond[cells].argmax()])
            )
    return np.array(sorted(rows, key=lambda row: -row[1])).reshape(-1, 5)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([(30, 12), (15, 6, 5), (40, 1)]), st.floats(0, 1.5), st.floats(0, 0.2))
def test_events_are_the_connected_cells(seed, shape, smoothing, gaps):
    random = np.random.default_rng(seed)
    values = ndimage.gaussian_filter(random.normal(size=shape), smoothing)
    values = np.where(random.random(shape) < gaps, np.nan, values / values.std())
    found = stm.events(values, above=0.5, below=-0.3, **UNPREPARED)
    events = found.events.sort_values("rank").set_index("rank").assign(cells=found.members.groupby("rank").length.sum())
    np.testing.assert_allclose(
        events[["cells", "strength", "time_min", "time_max", "peak"]], labelled(values, 0.5, -0.3)
    )
    assert list(events.members) == list(found.members.groupby("rank").size())
    assert list(events.length) == list(found.shapes.groupby("rank").size())


def test_percentiles_and_their_defaults():
    values = np.random.default_rng(0).normal(size=(100, 20))
    assert stm.events(values, above="90%", **UNPREPARED).members.length.sum() == 200
    assert stm.events(values, method="level", **UNPREPARED).members.length.sum() == 200


def test_a_stored_value_is_not_beyond_itself():
    assert stm.events(np.array([[0.8], [0], [0.9]], np.float32), above=0.8, **UNPREPARED).members.time.tolist() == [2]


def test_levels_that_cross_are_refused():
    with pytest.raises(stm.UserError, match="`below: 3` is higher than `above: 1`"):
        stm.events(np.eye(5), above=1, below=3)


def test_an_event_runs_round_the_globe():
    values = np.random.default_rng(0).normal(0, 0.1, (30, 3, 36))
    for step, longitude in enumerate([33, 34, 35, 0, 1, 2]):
        values[5 + step : 9 + step, :, longitude] += 5
    axes = {"time": pd.date_range("2020", periods=30), "lat": [-10.0, 0, 10], "lon": np.arange(36) * 10.0}
    (event,) = stm.events(xr.DataArray(values, axes, list(axes)), above=3, **UNPREPARED).events.itertuples()
    assert (event.slope_y, event.speed, event.bearing) == pytest.approx((1, 1112 / 24, 90), rel=0.01)


def test_split_parts_two_wide_times_that_one_series_joins():
    values = np.random.default_rng(0).normal(0, 0.1, (60, 30))
    values[10:20, :20] += 5
    values[35:45, 5:] += 5
    values[20:35, 10] += 5
    whole, parted = (stm.events(values, above=3, split=split, **UNPREPARED) for split in (False, True))
    assert whole.events[["time_min", "time_max"]].to_numpy().tolist() == [[10, 44]]
    assert parted.events[["time_min", "time_max"]].to_numpy().tolist() == [[20, 44], [10, 19]]
    assert parted.events.strength.sum() == pytest.approx(whole.events.strength.sum())

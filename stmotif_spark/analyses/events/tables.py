"""The tables of `analysis: events`."""

import pyarrow as pa

from stmotif_spark.store.tables import columns

TABLES = {
    "events": columns(
        ("slope", "slope_x", "slope_y", "speed", "bearing", "p_value"),
        rank=pa.int32(),
        kind=pa.int32(),
        members=pa.int32(),
        length=pa.int32(),
        time_min=pa.int32(),
        time_max=pa.int32(),
        peak=pa.float64(),
        side=pa.int32(),
        strength=pa.float64(),
        share=pa.float64(),
        slope=pa.float64(),
        slope_x=pa.float64(),
        slope_y=pa.float64(),
        speed=pa.float64(),
        bearing=pa.float64(),
        p_value=pa.float64(),
    ),
    "members": columns(
        ("similarity",),
        rank=pa.int32(),
        series=pa.int32(),
        time=pa.int32(),
        length=pa.int32(),
        peak_time=pa.int32(),
        gain=pa.float64(),
        similarity=pa.float64(),
    ),
    "shapes": columns(rank=pa.int32(), step=pa.int32(), value=pa.float64()),
}

DERIVED = columns(
    surrogates=pa.int32(), seed=pa.int32(), time_step=pa.float64(), time_unit=pa.string(), speed_unit=pa.string()
)
TOTALS = columns(events=pa.int64(), kinds=pa.int64(), explained=pa.float64())

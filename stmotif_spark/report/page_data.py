"""The numbers that the page's scripts draw for an analysis of one field, packed as JSON and limited in size."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stmotif_spark.arrays import Array
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.engine.selection import Row
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.listing import Listing, config_listing, stable_listing
from stmotif_spark.report.marks import Mark, MarkMaker
from stmotif_spark.report.scene import COLOURS, MISSING_COLOUR, Image, Layout, available_values
from stmotif_spark.report.sensitivity import sensitivity
from stmotif_spark.report.sheets import csv_text

_MAX_LISTINGS, _MAX_IMAGES = 12, 3
_MAX_MARK_BYTES = 1_000_000  # no listing is added once the findings take this much
_MAX_RUNS = 20_000  # of one finding. Beyond that, runs that touch in the image are joined
_MISSING_LEVEL = 65_535

ImageKey = tuple[str | None, Preparation]


@dataclass(frozen=True)
class Pictures:
    data: dict[str, Any]
    listings: list[Listing]
    configs: list[Row]  # those that have a listing
    omissions: list[str]  # sentences on what was left out


def pictures_of(view: FieldView, configs: Sequence[Row], first: Row) -> Pictures:
    layout, values_of = Layout.of(view.labels), cache(partial(available_values, view))
    maker_of = cache(lambda variable: MarkMaker(view, values_of(variable)))
    comparable = view.configs.for_listings({})
    images: dict[ImageKey, int] = {}

    def image_of(config: Row) -> int:
        return images.setdefault((config.get("variable"), view.preparation(config)), len(images))

    listings = list(filter(None, [stable_listing(view, configs, maker_of)]))
    packed: list[dict[str, Any]] = [
        _pack_listing(listing, layout, image_of) | {"sensitivity": []} for listing in listings
    ]
    drawn, size = list[Row](), len(str(packed))
    for config in {row["config_id"]: row for row in (first, *view.drawing_order(configs, first))}.values():
        if drawn and (len(drawn) == _MAX_LISTINGS or size > _MAX_MARK_BYTES):
            break
        if drawn and len(images) >= _MAX_IMAGES and (config.get("variable"), view.preparation(config)) not in images:
            continue
        drawn.append(config)
        listings.append(config_listing(view, config, maker_of))
        further = {
            "sensitivity": sensitivity(view, config, comparable),
            "leftOut": _base64(view.left_out(config), "<u4"),
        }
        packed.append(_pack_listing(listings[-1], layout, image_of) | further)
        size += len(str(packed[-1]))
    data = {
        "name": view.store.outline["data"],
        "scales": [asdict(scale) for scale in layout.scales],
        "across": layout.across,
        "timeDown": layout.time_down,
        "isDated": view.labels.dated,
        "timeStep": dict(zip(("size", "unit"), view.labels.time_step, strict=True)),
        "wholeSeries": view.finds_whole_series,
        "stations": layout.stations and _pack_stations(view, layout),
        "map": layout.map and asdict(layout.map) | {"coast": _rounded(layout.map.coast.T, 5)},
        "colours": COLOURS,
        "missing": MISSING_COLOUR,
        "images": [pack_image(Image.of(values_of(name), layout, how, view.unit(name))) for name, how in images],
        "listings": packed,
    }
    has_data = values_of(first.get("variable")) is not None
    return Pictures(
        data, listings, drawn, list(_omissions(view, layout, listings, len(configs) - len(drawn), has_data))
    )


def pack_image(image: Image) -> dict[str, Any]:
    """Each value becomes two bytes. The levels widen beyond the colour scale, so no value is clipped."""
    centre, width = (image.low + image.high) / 2, (image.high - image.low) / 2
    squeezed = np.arcsinh((image.values.astype(np.float64) - centre) / width)
    limit = float(np.fmax.reduce(np.abs(squeezed), None, initial=1.0))
    levels = np.nan_to_num(np.rint((squeezed / limit + 1) * (_MISSING_LEVEL - 1) / 2), nan=_MISSING_LEVEL)
    scale = {"low": image.low, "high": image.high, "limit": limit, "title": image.title}
    return {"shape": levels.shape, "levels": _base64(levels, "<u2"), **scale}


def _omissions(view: FieldView, layout: Layout, listings: list[Listing], undrawn: int, has_data: bool) -> Iterator[str]:
    if not has_data:
        yield "The data itself: this folder has no copy of it."
    if undrawn:
        yield f"The findings of {undrawn:,} further settings. Give stmotif report a key as an option to pick others."
    if max(layout.strides) > 1:
        yield (
            f"The pictures show one place in {' × '.join(map(str, layout.strides))} ({' × '.join(view.labels.names)}). "
            "A finding is outlined wherever it covers any of the places that a cell stands for."
        )
    if any(mark.boxed for listing in listings for mark in listing.marks):
        yield "A finding whose occurrences were not stored is drawn as the box around them."


def _pack_listing(listing: Listing, layout: Layout, image_of: Callable[[Row], int]) -> dict[str, Any]:
    rows = [
        (number, mark.name, mark.where, mark.when, "; ".join(mark.what), mark.significance, mark.config["config_id"])
        for number, mark in enumerate(listing.marks, 1)
    ]
    columns = ["number", "name", "where", "when", "what", "significance", "config_id"]
    return {
        **{name: getattr(listing, name) for name in ("id", "title", "heading", "sentences")},
        "image": image_of(listing.config),
        "marks": [_pack_mark(mark, layout) | {"image": image_of(mark.config)} for mark in listing.marks],
        "csv": csv_text([columns, *rows]),
    }


def _pack_mark(mark: Mark, layout: Layout) -> dict[str, Any]:
    names = ("name", "what", "where", "when", "significance", "kind", "boxed", "origin", "window_step")
    packed = {name: getattr(mark, name) for name in names}
    runs = _joined_runs(mark.runs(layout), layout.strides[0])
    dtype = "<u2" if runs.max(initial=0) < 2**16 else "<u4"
    packed |= {"runs": _base64(runs, dtype), "runBytes": int(dtype[-1]), "hasPicks": mark.picks is not None}
    packed |= {"middle": mark.middle(layout), "windows": _rounded(mark.windows, 3)}
    packed["pattern"] = None if mark.pattern is None else _rounded(mark.pattern, 4)
    packed["arrivals"] = _base64(np.stack(mark.arrivals(), axis=1) if layout.stations else [], "<u4")
    return packed


def _joined_runs(runs: Array, time_stride: int) -> Array:
    """Where there are very many, those in the same or the next cell of the image become one, which looks the same."""
    if len(runs) <= _MAX_RUNS:
        return runs
    is_new = (np.diff(runs[:, 0]) != 0) | (runs[1:, 1] // time_stride > (runs[:-1, 2] - 1) // time_stride + 1)
    firsts = np.flatnonzero(np.append(True, is_new))
    joined: Array = runs[firsts]
    joined[:, 2] = np.maximum.reduceat(runs[:, 2], firsts)
    return joined


def _pack_stations(view: FieldView, layout: Layout) -> dict[str, Any]:
    assert layout.stations is not None
    stations, series = layout.stations, view.labels.series
    coordinates = [np.round(series[name].to_numpy().astype(np.float64), 6) for name in stations.names]
    return {
        "names": stations.names,
        "labels": series["label"].to_pylist(),
        "coordinates": [_with_none(values) for values in coordinates],
        "x": None if np.allclose(stations.x, coordinates[0], equal_nan=True) else _with_none(np.round(stations.x, 6)),
    }


def _base64(values: ArrayLike, dtype: str) -> str:
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()


def _rounded(values: Array, digits: int) -> list[Any]:
    """Nested lists with None for NaN, rounded to so many digits of the values' range."""
    present = values[np.isfinite(values)]
    spread = float(np.ptp(present)) if len(present) else 0
    return _with_none(np.round(values.astype(float), digits - int(np.ceil(np.log10(spread)))) if spread else values)


def _with_none(values: Array) -> list[Any]:
    return list(np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist())

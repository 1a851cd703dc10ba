"""The numbers that `page.js` draws for an analysis of one field, packed as JSON and limited in size."""

import base64
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stmotif_spark.arrays import Array
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.engine.selection import Row
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.scene import COLOURS, MISSING_COLOUR, Image, Layout, Mark, MarkMaker, available_values
from stmotif_spark.report.sensitivity import sensitivity

_MAX_CONFIGS, _MAX_IMAGES = 40, 3
_MAX_OCCURRENCES = 2_000  # of one finding
_MAX_MARK_BYTES = 2_500_000  # of all findings


@dataclass(frozen=True)
class Pictures:
    data: dict[str, Any]
    configs: list[Row]  # those that are drawn
    omissions: list[str]  # sentences on what was left out


def pictures_of(view: FieldView, configs: Sequence[Row]) -> Pictures:
    layout, values_of = Layout.of(view.labels), cache(partial(available_values, view))
    maker_of = cache(lambda variable: MarkMaker(view, values_of(variable)))
    first, comparable = view.configs.most_prominent(configs), view.configs.for_listings({})
    images: dict[tuple[str | None, Preparation], Image] = {}
    drawn: list[Row] = []
    packed_configs: list[dict[str, Any]] = []
    size, any_thinned, any_boxed = 0, False, False
    for config in {row["config_id"]: row for row in (first, *view.drawing_order(configs, first))}.values():
        if len(drawn) == _MAX_CONFIGS or size > _MAX_MARK_BYTES:
            break
        variable, preparation = config.get("variable"), view.preparation(config)
        if (variable, preparation) not in images:
            if len(images) == _MAX_IMAGES:
                continue
            images[variable, preparation] = Image.of(values_of(variable), layout, preparation, view.unit(variable))
        marks = maker_of(variable).marks(config, view.drawn_findings(config, view.max_drawn, view.orders[0]))
        packed_marks = [_pack_mark(mark, layout) for mark in marks]
        size += len(str(packed_marks))
        any_thinned |= len(layout.shape) == 2 and any(len(mark.series) > _MAX_OCCURRENCES for mark in marks)
        any_boxed |= any(mark.boxed for mark in marks)
        drawn.append(config)
        packed_configs.append(
            {
                "id": config["config_id"],
                "title": view.describe(config),
                "image": list(images).index((variable, preparation)),
                "marks": packed_marks,
                "sensitivity": sensitivity(view, config, comparable),
            }
        )
    omissions = {
        "The data itself: this folder has no copy of it.": values_of(first.get("variable")) is None,
        f"Pictures of {len(configs) - len(drawn):,} of the {len(configs):,} configurations. Give stmotif report a key "
        "as an option to pick others.": len(drawn) < len(configs),
        f"The image shows one place in {' × '.join(map(str, layout.strides))} ({' × '.join(view.labels.names)}).": max(
            layout.strides
        )
        > 1,
        f"A finding with more than {_MAX_OCCURRENCES:,} occurrences is drawn by an even sample of them.": any_thinned,
        "A finding whose occurrences were not stored is drawn as its extent.": any_boxed,
    }
    data = {
        "scales": [asdict(scale) for scale in layout.scales],
        "strides": layout.strides,
        "across": layout.across,
        "timeDown": layout.time_down,
        "wholeSeries": view.finds_whole_series,
        "stations": layout.stations and [{"title": name, "values": _rounded(at, 7)} for name, at in layout.stations],
        "colours": COLOURS,
        "missing": MISSING_COLOUR,
        "images": [pack_image(image) for image in images.values()],
        "configs": packed_configs,
    }
    return Pictures(data, drawn, [sentence for sentence, applies in omissions.items() if applies])


def pack_image(image: Image) -> dict[str, Any]:
    """Each value becomes one byte on the colour scale, and 255 if it is missing."""
    levels = np.nan_to_num(np.rint(np.clip((image.values - image.low) / (image.high - image.low), 0, 1) * 254), nan=255)
    return {
        "shape": levels.shape,
        "levels": _base64(levels, "u1"),
        "low": image.low,
        "high": image.high,
        "title": image.title,
    }


def _pack_mark(mark: Mark, layout: Layout) -> dict[str, Any]:
    packed = {name: getattr(mark, name) for name in ("name", "kind", "facts", "length", "boxed")}
    packed["windows"] = _rounded(mark.windows, 4)
    packed["pattern"] = None if mark.pattern is None else _rounded(mark.pattern, 4)
    if len(layout.shape) == 3:
        for name, axes in {"map": (3 - layout.across, layout.across), "section": (0, layout.across)}.items():
            packed[name] = _base64(np.packbits(mark.footprint(layout, axes)), "u1")
        indices = (mark.time + mark.lengths // 2, *np.unravel_index(mark.series, layout.shape[1:]))
        packed["middle"] = [int(np.median(index)) if len(index) else 0 for index in indices]
        ends = (mark.time.min(initial=layout.shape[0]), (mark.time + mark.lengths - 1).max(initial=0))
        packed["during"] = [int(time) // layout.strides[0] for time in ends]
        return packed
    every = -(-max(len(mark.series), 1) // _MAX_OCCURRENCES)
    packed["positions"] = _base64((mark.series * layout.shape[0] + mark.time)[::every], "<u4")
    packed["lengths"] = _base64(mark.lengths[::every] if (mark.lengths < mark.length).any() else [], "<u4")
    packed["stations"] = _base64(mark.distinct_series() if layout.stations else [], "<u4")
    return packed


def _base64(values: ArrayLike, dtype: str) -> str:
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()


def _rounded(values: Array, digits: int) -> list[Any]:
    """Nested lists with None for NaN, rounded to so many digits of the values' range."""
    present = values[np.isfinite(values)]
    spread = float(np.ptp(present)) if len(present) else 0
    rounded = np.round(values.astype(float), digits - int(np.ceil(np.log10(spread)))) if spread else values
    return list(np.where(np.isfinite(values), rounded.astype(object), np.array(None)).tolist())

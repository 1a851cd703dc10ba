"""One self-contained page. Its numbers travel as JSON, and `report.js` draws them with Plotly."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import yaml
from plotly.offline import get_plotlyjs

from stmotif_spark.analyses.motifs.kernels.order import REPORTED_ABOVE
from stmotif_spark.analyses.motifs.listing import MotifsView
from stmotif_spark.analyses.motifs.stable import stable_findings, stable_sheets
from stmotif_spark.arrays import Array
from stmotif_spark.engine.selection import most_prominent
from stmotif_spark.errors import UserError
from stmotif_spark.report import curves
from stmotif_spark.report.scene import COLOURS, MISSING_COLOUR, Image, Mark, Marker, Stage
from stmotif_spark.report.sheets import Sheet
from stmotif_spark.report.view import Row, View
from stmotif_spark.storage import Location, absolute
from stmotif_spark.store.reader import FolderStore

SIGNATURE = '<meta name="generator" content="stmotif-spark">'

_CONFIGS, _IMAGES, _OCCURRENCES, _MARK_BYTES, _SHEETS, _ROWS = 40, 3, 2_000, 2_500_000, 12, 60


def write_report(view: View, keys: Mapping[str, Any], path: str | Path | None) -> str:
    if path is not None:
        target = Location(absolute(path))
    elif isinstance(view.store, FolderStore):
        target = view.store.folder.location / "report.html"
    else:
        raise UserError("these results are in no folder, so give the report a path.")
    try:
        if target.exists():
            with target.open() as file:
                if SIGNATURE.encode() not in file.read(1024):
                    raise UserError(
                        f"{target} exists and is not a report. Move it, or name another file with --output."
                    )
        target.write(_page(view, keys).encode())
    except OSError as error:
        raise UserError(f"cannot write {target} ({error}). Name another file with --output.") from None
    return repr(target)


def _page(view: View, keys: Mapping[str, Any]) -> str:
    configs, stage = view.matching(keys), Stage.of(view.labels)
    drawn, left_out = _drawn(view, stage, configs)
    sheets = {"tables": view.tables(keys, REPORTED_ABOVE), "stable": [], "scores": []}
    kept = view.store.kept()
    if isinstance(view, MotifsView) and len(configs) > 1 and any(kept[row["config_id"]] for row in configs):
        sheets["stable"] = stable_sheets(view, stable_findings(view, configs, 10))
    if view.store.whole("scores") is not None:
        sheets["scores"] = [view.score_sheet()]
    if any(len(own) > _SHEETS or any(len(sheet.rows) > _ROWS for sheet in own) for own in sheets.values()):
        left_out.append(
            f"Tables after the first {_SHEETS}, and rows after the first {_ROWS}: the commands print them all."
        )
    runs = [run for run in view.store.runs() if run.get("steps")]
    files = resources.files(__package__)
    return (
        jinja2.Environment(autoescape=True)
        .from_string((files / "page.html").read_text("utf-8"))
        .render(
            signature=SIGNATURE,
            outline=view.store.outline,
            count=len(configs),
            advice=[line.replace("`", "") for line in (*view.notes(), *view.advice(configs))],
            sheets={
                name: [Sheet(s.title, s.columns, s.rows[:_ROWS]) for s in own[:_SHEETS]] for name, own in sheets.items()
            },
            runs=[run | {"text": _as_yaml(run["sweep"])} for run in runs],
            left_out=left_out,
            data=drawn,
            plotly=get_plotlyjs(),
            script=(files / "page.js").read_text("utf-8"),
        )
    )


def _drawn(view: View, stage: Stage, configs: Sequence[Row]) -> tuple[dict[str, Any], list[str]]:
    """All that the script draws, and what is left out for size."""
    first, marker, everything = most_prominent(list(configs), view.analysis), Marker(view), view.matching({})
    images: dict[Any, Image] = {}
    shown: list[dict[str, Any]] = []
    size, thinned = 0, False
    for config in list({row["config_id"]: row for row in (first, *view.showcase(configs, first))}.values()):
        preparation = view.preparation(config)
        if len(shown) == _CONFIGS or size > _MARK_BYTES:
            break
        if preparation not in images:
            if len(images) == _IMAGES:
                continue
            images[preparation] = Image.of(view, stage, preparation)
        marks = marker.marks(config, view.drawn(config, view.most_drawn, view.orders[0]))
        packed = [_packed_mark(mark, stage) for mark in marks]
        size += len(str(packed))
        thinned |= len(stage.shape) == 2 and any(len(mark.series) > _OCCURRENCES for mark in marks)
        shown.append(
            {
                "id": config["config_id"],
                "title": view.describe(config),
                "scales": config.get("scales"),
                "image": list(images).index(preparation),
                "marks": packed,
                "sensitivity": curves.sensitivity(view, config, everything),
            }
        )
    left_out = [
        text
        for text, applies in (
            (
                f"Pictures of {len(configs) - len(shown):,} of the {len(configs):,} configurations. Options of "
                "stmotif report, such as --word 4, pick others.",
                len(shown) < len(configs),
            ),
            (
                f"The image shows one place in {' × '.join(map(str, stage.strides))} "
                f"({' × '.join(view.labels.names)}).",
                max(stage.strides) > 1,
            ),
            (f"A finding with more than {_OCCURRENCES:,} occurrences is drawn by an even sample of them.", thinned),
            (
                "A finding whose occurrences were not stored is drawn as its extent.",
                any(m["boxed"] for c in shown for m in c["marks"]),
            ),
        )
        if applies
    ]
    data = {
        "scales": [asdict(scale) for scale in stage.scales],
        "strides": stage.strides,
        "across": stage.across,
        "timeDown": stage.time_down,
        "ground": stage.ground and [{"title": name, "values": _listed(values, 7)} for name, values in stage.ground],
        "colours": COLOURS,
        "missing": MISSING_COLOUR,
        "images": [_packed_image(image) for image in images.values()],
        "configs": shown,
        "alphabets": curves.alphabet_curves(view),
        "scalograms": _scalograms(view, shown[0]) if view.analysis.name == "regions" else [],
    }
    return data, left_out


def _scalograms(view: View, config: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Of the most typical series of each of the first regions."""
    (row,) = view.matching({"config_id": config["id"]})
    members = (
        view.members(row, view.findings(row, 4, view.orders[0]))
        .sort_values("loading")
        .drop_duplicates("finding", keep="last")
    )
    found = [curves.scalogram(view, int(series)) for series in members.sort_values("finding")["series"].tolist() or [0]]
    for own in found:
        power = own.pop("power")
        own["image"] = _packed_image(Image(power, 0, float(np.nanquantile(power, 0.995)) or 1, "power"))
    return found


def _packed_image(image: Image) -> dict[str, Any]:
    """One byte for each value; 255 is missing."""
    levels = np.nan_to_num(np.rint(np.clip((image.values - image.low) / (image.high - image.low), 0, 1) * 254), nan=255)
    return {
        "shape": levels.shape,
        "levels": _bytes(levels, "u1"),
        "low": image.low,
        "high": image.high,
        "title": image.title,
    }


def _packed_mark(mark: Mark, stage: Stage) -> dict[str, Any]:
    packed = {name: getattr(mark, name) for name in ("name", "kind", "facts", "length", "boxed")}
    packed |= {
        "windows": _listed(mark.windows, 4),
        "pattern": None if mark.pattern is None else _listed(mark.pattern, 4),
    }
    if len(stage.shape) == 3:
        views = {"map": (3 - stage.across, stage.across), "section": (0, stage.across)}
        middle = [
            int(np.median(own)) if len(own) else 0
            for own in (mark.time + mark.length // 2, *np.unravel_index(mark.series, stage.shape[1:]))
        ]
        during = [
            int(t) // stage.strides[0]
            for t in (mark.time.min(initial=stage.shape[0]), mark.time.max(initial=0) + mark.length - 1)
        ]
        return (
            packed
            | {name: _bytes(np.packbits(mark.footprint(stage, axes)), "u1") for name, axes in views.items()}
            | {"middle": middle, "during": during}
        )
    every = -(-max(len(mark.series), 1) // _OCCURRENCES)
    stations: Any = (
        (np.arange(mark.series[0], mark.series[1] + 1) if mark.boxed else np.unique(mark.series))
        if stage.ground
        else []
    )
    return packed | {
        "positions": _bytes((mark.series * stage.shape[0] + mark.time)[::every], "<u4"),
        "stations": _bytes(stations, "<u4"),
    }


def _bytes(values: Any, kind: str) -> str:
    return base64.b64encode(np.asarray(values, kind).tobytes()).decode()


def _listed(values: Array, digits: int) -> Any:
    """Nested lists with None for NaN, to so many digits of the values' spread."""
    present = values[np.isfinite(values)]
    spread = float(np.ptp(present)) if len(present) else 0
    rounded = np.round(values.astype(float), digits - int(np.ceil(np.log10(spread)))) if spread else values
    return np.where(np.isfinite(values), rounded.astype(object), np.array(None)).tolist()


class _Plain(yaml.SafeDumper):
    """A sweep file's scalars are all read as text, so none needs quotes to stay what it is."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


for _kind in (int, float, bool):
    _Plain.add_representer(_kind, lambda dumper, value: dumper.represent_str(str(value)))


def _as_yaml(content: Any) -> str:
    return yaml.dump(content, Dumper=_Plain, sort_keys=False, default_flow_style=None, allow_unicode=True)

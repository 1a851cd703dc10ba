"""Writes the report: one self-contained page. Its numbers are embedded as JSON, and its scripts draw them."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path

import jinja2
import yaml
from plotly.offline import get_plotlyjs

from stmotif_spark.engine.selection import Row, natural, selectable_keys
from stmotif_spark.errors import UserError, cause_of, listed
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.page_data import pictures_of
from stmotif_spark.report.sheets import Sheet
from stmotif_spark.report.view import View
from stmotif_spark.storage import Location, absolute

SIGNATURE = '<meta name="generator" content="stmotif-spark">'

_MAX_SHEETS, _MAX_ROWS = 12, 60
_SCRIPTS = ("page_plots.js", "page_scenes.js", "page.js")


def write_report(view: View, keys: Mapping[str, object], path: str | Path | None, first: Row | None = None) -> str:
    """`first` is the configuration that the page shows first. By default it is the one that `top` shows."""
    if path is not None:
        target = Location(absolute(path))
    elif view.store.folder:
        target = view.store.folder.location / "report.html"
    else:
        raise UserError("these results are in no folder, so give the report a path.")
    page = _render(view, keys, first).encode()
    try:
        if target.exists():
            with target.open() as file:
                if SIGNATURE.encode() not in file.read(1024):
                    raise UserError(
                        f"{target} exists and is not a report. Move it, or name another file with --output."
                    )
        target.write(page)
    except OSError as error:
        raise UserError(f"cannot write {target} ({cause_of(error)}). Name another file with --output.") from None
    return repr(target)


def _render(view: View, keys: Mapping[str, object], first: Row | None) -> str:
    configs = view.configs.for_listings(keys)
    first = first or view.configs.most_prominent(configs)
    pictures = pictures_of(view, configs, first) if isinstance(view, FieldView) else None
    part = view.page_part(pictures.configs if pictures else configs)
    sheets = {
        "best": [] if pictures else view.sheets(view.top(first, 10, None)),
        "scores": view.score_sheets(configs),
        "tables": view.tables(keys, None),
    }
    omissions = pictures.omissions if pictures else []
    if any(len(some) > _MAX_SHEETS or any(len(sheet.rows) > _MAX_ROWS for sheet in some) for some in sheets.values()):
        omissions.append(
            f"Tables after the first {_MAX_SHEETS}, and rows after the first {_MAX_ROWS}: the commands print them all."
        )
    files = resources.files(__package__)
    template = jinja2.Environment(autoescape=True).from_string((files / "page.html").read_text("utf-8"))
    return template.render(
        signature=SIGNATURE,
        style=(files / "page.css").read_text("utf-8"),
        parameters=list(_parameters(view, configs)),
        outline=view.store.outline,
        advice=[line.replace("`", "") for line in (*view.notes(), *view.advice(configs))],
        part=part,
        sheets={
            name: [Sheet(sheet.title, sheet.columns, sheet.rows[:_MAX_ROWS]) for sheet in some[:_MAX_SHEETS]]
            for name, some in sheets.items()
        },
        runs=[run | {"text": _as_yaml(run["sweep"])} for run in view.store.runs() if run.get("steps")],
        omissions=omissions,
        data=pictures and pictures.data | {"extra": part.data},
        scripts=[get_plotlyjs(), *((files / name).read_text("utf-8") for name in _SCRIPTS), part.script]
        if pictures
        else [],
    )


def _parameters(view: View, configs: Sequence[Row]) -> Iterator[tuple[str, str, str]]:
    """The name, values and meaning of each key that the user chose, or that varies."""
    for key in selectable_keys(view.analysis):
        values = {config[key.name] for config in configs if key.applies(config)} - {None}
        if values - {key.implied if key.default is None else key.default}:
            shown = (str(value).lower() for value in sorted(values, key=natural))
            yield key.name, listed(shown, 20), key.meaning.replace("`", "")


class _UnquotedDumper(yaml.SafeDumper):
    """A sweep file's scalars are all read as text, so none needs quotes to keep its type."""

    yaml_implicit_resolvers = {}  # noqa: RUF012


for _type in (int, float, bool):
    _UnquotedDumper.add_representer(_type, lambda dumper, value: dumper.represent_str(str(value)))


def _as_yaml(content: object) -> str:
    return yaml.dump(content, Dumper=_UnquotedDumper, sort_keys=False, default_flow_style=None, allow_unicode=True)

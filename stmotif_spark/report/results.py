"""The object through which Python users read results, whether they are in a folder or in memory."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from stmotif_spark.errors import UserError, counted, listed, optional
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.sheets import Sheet
from stmotif_spark.report.view import View

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)


class _Absent(UserError, AttributeError):
    """It is also an AttributeError, so that `hasattr` and a notebook's completion can ask for what is absent."""


class Results:
    """The results of one analysis on one input.

    Each table is an attribute, which reads it as a DataFrame. Methods read only what they need, and take grid keys,
    such as `word=4`, to narrow the configurations. A method that shows one configuration picks, among those that
    match, the one that found the most.

    Examples
    --------
    >>> results = stm.open("results/demo")
    >>> results.top(3, word=5)
    >>> results.table("occurrences", ["series", "time"], word=6, alphabet=7)
    """

    def __init__(self, view: View) -> None:
        self.view = view

    @property
    def configs(self) -> pd.DataFrame:
        """A row for each finished configuration: its id, keys and totals."""
        return self.table("configs")

    def __getattr__(self, name: str) -> Any:
        if name == "view" or name.startswith("_"):
            raise AttributeError(name)
        if name not in self._table_names():
            raise _Absent(f"the results of `analysis: {self.view.analysis.name}` have no '{name}'.")
        return self.table(name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._table_names()})

    def table(self, name: str, columns: Sequence[str] | None = None, **keys: object) -> pd.DataFrame:
        """Read some of a table.

        Parameters
        ----------
        name : the table, such as "configs", "series" or "scores".
        columns : the columns to read. By default, all.
        **keys : grid keys, or `config_id`. Only the rows of configurations with these values are read.

        Returns
        -------
        The rows, in no particular order.
        """
        store, analysis = self.view.store, self.view.analysis
        if name not in self._table_names():
            raise UserError(f"there is no table '{name}'. Choose from: {listed(self._table_names())}.")
        ids = [row["config_id"] for row in self.view.configs.for_tables(keys)]
        if name in analysis.tables:
            _check_columns(name, columns, store.schemas[name].names)
            return store.frame(name, ids, columns)
        if name == "configs":
            frame = store.configs.to_pandas().set_index("config_id").loc[ids].reset_index()
        elif name == "scores":
            if store.scores is None:
                raise _Absent("these results have not been scored.")
            frame = store.scores.to_pandas()
            frame = frame[frame["config_id"].isin(ids)].reset_index(drop=True)
        else:
            frame = store.label_table(name).to_pandas()
        _check_columns(name, columns, frame.columns)
        return frame[list(columns)] if columns else frame

    def top(self, n: int = 10, by: str | None = None, **keys: object) -> pd.DataFrame:
        """List one configuration's best findings.

        Parameters
        ----------
        n : how many, in each of the analysis's lists.
        by : the order, where the analysis has several.
        **keys : grid keys, or `config_id`, that pick the configuration.

        Returns
        -------
        A row for each finding, with its measures and its extent in the data's own labels.
        """
        return self.view.top(self.view.configs.choose(keys), n, by).drop(columns="name", errors="ignore")

    def places(self, n: int = 10, by: str | None = None, **keys: object) -> pd.DataFrame:
        """Every occurrence of the findings that `top` lists, with its series' label and coordinates and its time's."""
        view, config = self._field_view(), self.view.configs.choose(keys)
        return view.places(config, view.findings(config, n, view.checked_order(by, n)).reset_index(drop=True))

    def stable(self, n: int = 10, **keys: object) -> pd.DataFrame:
        """The `n` findings of each list that recur most across these configurations, with the share that find each."""
        return self.view.stable_findings(self.view.configs.for_listings(keys), n).drop(columns="name")

    def stable_places(self, n: int = 10, **keys: object) -> pd.DataFrame:
        """Like `places`, for the findings that `stable` lists, each in the configuration that shows it best."""
        view, findings = self._field_view(), self.stable(n, **keys)
        if findings.empty:
            return self.places(10, None, **keys)[:0]
        configs = (view.configs.choose({"config_id": config_id}) for config_id in findings["config_id"])
        return pd.concat(
            (view.places(config, findings[i : i + 1]) for i, config in enumerate(configs)), ignore_index=True
        )

    def tables(self, above: int | None = None, **keys: object) -> list[Sheet]:
        """Summarise the configurations that match, as `stmotif tables` does.

        Parameters
        ----------
        above : in the paper's tables, a reported group has more occurrences than this. By default, 7.
        **keys : grid keys.

        Returns
        -------
        Tables, each with the methods `markdown()`, `csv()` and `latex()`.
        """
        return self.view.tables(keys, above)

    def score(self, truth: str | Path | pd.DataFrame, top: int | None = None, threshold: float = 0.5) -> pd.DataFrame:
        """Score each configuration against known occurrences, and store the table `scores` if the folder allows it.

        Parameters
        ----------
        truth : a table, or its path, with the columns `motif`, `series`, `time` and `length`.
        top : how many of the best findings are scored. By default, as many as there are true sets.
        threshold : the least overlap that counts, as a share of an occurrence's length.

        Returns
        -------
        Each configuration's `precision`, `recall` and `f1` with its keys, best first.
        """
        from stmotif_spark.report.score import score_configs

        scores = score_configs(self._field_view(), self.view.configs.current(), truth, top, threshold)
        table = pa.Table.from_pandas(scores, preserve_index=False).replace_schema_metadata()
        try:
            self.view.store.save_scores(table.set_column(0, "config_id", table["config_id"].cast(pa.string())))
        except OSError:
            log.warning("%s", f"The scores are not stored, as {self.view.store.name} cannot be written to.")
        return scores.merge(self.configs)

    def report(self, path: str | Path | None = None, **keys: object) -> str:
        """Write the self-contained page, by default as `report.html` in the results' folder, and return its path."""
        from stmotif_spark.report.page import write_report

        return write_report(self.view, keys, path)

    def export(
        self,
        path: str | Path,
        format: str | None = None,
        n: int = 10,
        *,
        rank: int | None = None,
        input: str | Path | Mapping[str, object] | None = None,
        **keys: object,
    ) -> str:
        """Write the findings that `top` lists as a file for other software. Only an earlier export is overwritten.

        Parameters
        ----------
        path : the file to write.
        format : "horizon", "segy", "netcdf", "geojson" or "csv". By default, the one that the extension names.
        n : how many findings, in each of the analysis's lists.
        rank : only the finding of this rank.
        input : for "segy", the input's path or its keys, if the results do not know where it is.
        **keys : grid keys, or `config_id`, that pick the configuration.

        Returns
        -------
        The path of the file.
        """
        from stmotif_spark.report.export import write_export
        from stmotif_spark.report.export.exported import Exported

        return write_export(Exported.choose(self.view, keys, n, rank, input), path, format)

    def to_xarray(self, n: int = 10, *, rank: int | None = None, **keys: object) -> xr.Dataset:
        """What `export` writes as NetCDF: masks, arrival times, shapes and properties, on the input's coordinates."""
        from stmotif_spark.report.export.cf_dataset import build_dataset
        from stmotif_spark.report.export.exported import Exported

        return build_dataset(Exported.choose(self.view, keys, n, rank))

    def plot(self, n: int = 10, by: str | None = None, **keys: object) -> Figure:
        """Draw the data under one configuration's best `n` findings. Figures need the extra `plot`."""
        optional("matplotlib", "plot")
        from stmotif_spark.report.figures import draw_findings

        return draw_findings(self._field_view(), self.view.configs.choose(keys), n, by)

    def plot_each(self, n: int = 6, by: str | None = None, **keys: object) -> Figure:
        """Draw a panel for each of those findings: its arrival times on a map, or its place in the section."""
        optional("matplotlib", "plot")
        from stmotif_spark.report.figures import draw_each_finding

        return draw_each_finding(self._field_view(), self.view.configs.choose(keys), n, by)

    def plot_shapes(self, n: int = 10, by: str | None = None, **keys: object) -> Figure:
        """Draw a panel for each of those findings, with the values of its occurrences overlaid."""
        optional("matplotlib", "plot")
        from stmotif_spark.report.figures import draw_shapes

        return draw_shapes(self._field_view(), self.view.configs.choose(keys), n, by)

    def plot_sensitivity(self, **keys: object) -> Figure:
        """Draw how the totals change with each key, while the others keep one configuration's values."""
        optional("matplotlib", "plot")
        from stmotif_spark.report.figures import draw_sensitivity

        return draw_sensitivity(self.view, self.view.configs.choose(keys))

    def summary(self, n: int = 5, by: str | None = None, **keys: object) -> tuple[str, list[Sheet]]:
        """A line that names one configuration, and its best findings as tables to print."""
        config = self.view.configs.choose(keys)
        sheets = self.view.sheets(self.view.top(config, n, by), self.view.columns_by_order.get(by or ""))
        heading = f"Configuration {config['config_id']}: {self.view.describe(config)}"
        return heading if sheets else f"{heading}. It found nothing.", sheets

    def __repr__(self) -> str:
        heading, sheets = self.summary()
        return "\n\n".join(
            ["\n".join([self._title(), *self.view.notes()]), heading, *(sheet.text() for sheet in sheets)]
        )

    def _repr_html_(self) -> str:
        heading, sheets = self.summary()
        tables = (
            f"<b>{escape(s.title)}</b>{pd.DataFrame(s.rows, columns=s.columns).to_html(index=False)}" for s in sheets
        )
        # The classes stop a notebook from typesetting a label such as $x$ as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p>{escape(self._title())}<br>{escape(heading)}</p>{''.join(tables)}</div>"
        )

    def _field_view(self) -> FieldView:
        if not isinstance(self.view, FieldView):
            raise UserError(f"the findings of `analysis: {self.view.analysis.name}` do not lie at places in a field.")
        return self.view

    def _title(self) -> str:
        count = counted(len(self.view.configs.for_tables({})), "configuration")
        return f"{count} of {self.view.analysis.name} on {self.view.store.outline['data']}"

    def _table_names(self) -> list[str]:
        return [*self.view.analysis.schemas, *self.view.analysis.input_type.label_tables, "scores"]


def _check_columns(table: str, asked: Sequence[str] | None, present: Collection[str]) -> None:
    if unknown := [column for column in asked or () if column not in present]:
        raise UserError(f"`{table}` has no column '{unknown[0]}'. Choose from: {listed(present, 40)}.")

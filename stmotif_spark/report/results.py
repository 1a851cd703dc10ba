"""Results, in a folder or in memory."""

from collections.abc import Collection, Sequence
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from stmotif_spark.analyses.motifs.kernels.order import REPORTED_ABOVE
from stmotif_spark.analyses.motifs.listing import MotifsView
from stmotif_spark.data.axis import find_name
from stmotif_spark.engine.selection import choose_config
from stmotif_spark.errors import UserError, listed, optional
from stmotif_spark.report.sheets import Sheet
from stmotif_spark.report.views import view_of
from stmotif_spark.store.reader import Store


class _NotScored(UserError, AttributeError):
    """So that `hasattr`, and a notebook's completion, can ask for `scores`."""


class Results:
    """Each table is an attribute, read whole when asked for: `configs`, `motifs`, `occurrences`, `series`, and so on.

    Methods take grid keys, such as `word=4`. Those that show one configuration pick, of those that match, the one
    with the most reported words (or members, or matches). The `plot` methods return matplotlib figures.
    """

    def __init__(self, store: Store) -> None:
        self.view = view_of(store)

    def __getattr__(self, name: str) -> Any:
        if name == "view" or name not in self._table_names():
            raise AttributeError(f"results have no '{name}'")
        return self.table(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._table_names()]

    def table(self, name: str, columns: Sequence[str] | None = None, **keys: Any) -> Any:
        """A table's rows for the configurations that match, as a DataFrame. Only those rows and columns are read."""
        store, analysis = self.view.store, self.view.analysis
        if name not in self._table_names():
            raise UserError(f"there is no table '{name}'. Choose from: {listed(self._table_names())}.")
        ids = [row["config_id"] for row in self.view.matching(keys)]
        if name in analysis.tables:
            _check_columns(name, columns, analysis.schemas[name])
            return store.frame(name, ids, columns)
        if (whole := store.whole(name)) is None:
            raise _NotScored("these results have not been scored.")
        _check_columns(name, columns, whole.column_names)
        frame = whole.to_pandas()
        frame = frame.set_index("config_id").loc[ids].reset_index() if name == "configs" else frame
        return frame[list(columns)] if columns else frame

    def top(self, n: int = 10, by: str | None = None, **keys: Any) -> Any:
        """One configuration's best findings, with their extent in the data's own labels."""
        return self.view.best(self._config(keys), n, by)[0].drop(columns="name")

    def places(self, n: int = 10, by: str | None = None, **keys: Any) -> Any:
        """Every occurrence of those findings, with its series' label and coordinates and its time's label."""
        return self._places(*self.view.best(self._config(keys), n, by))

    def stable_places(self, n: int = 10, **keys: Any) -> Any:
        """The same of stable motifs, each in the configuration that shows it best."""
        findings = self.stable(n, **keys)
        if findings.empty:
            return self.places(**keys)[:0]
        rows = (findings[i : i + 1] for i in range(len(findings)))
        places = (
            self._places(row, self.view.members(self._config({"config_id": row["config_id"].item()}), row))
            for row in rows
        )
        return pd.concat(places, ignore_index=True)

    def tables(self, above: int = REPORTED_ABOVE, **keys: Any) -> list[Sheet]:
        """For motifs, the paper's Tables 3 to 6. Each has `.markdown()`, `.csv()` and `.latex()`."""
        return self.view.tables(keys, above)

    def stable(self, n: int = 10, **keys: Any) -> Any:
        """Motifs that recur across the configurations that match, each once, by the share that find it."""
        from stmotif_spark.analyses.motifs.stable import stable_findings

        if not isinstance(self.view, MotifsView):
            raise UserError("only `analysis: motifs` has stable motifs.")
        return stable_findings(self.view, self.view.matching(keys), n).drop(columns="name")

    def score(self, truth: Any, top: int | None = None, threshold: float = 0.5) -> Any:
        """Each configuration's precision, recall and F1 against a truth, best first. It is stored as `scores`."""
        from stmotif_spark.report.score import score_configs

        scores = score_configs(self.view, self.view.matching({}), truth, top, threshold)
        table = pa.Table.from_pandas(scores, preserve_index=False).replace_schema_metadata()
        self.view.store.put("scores", table.set_column(0, "config_id", table["config_id"].cast(pa.string())))
        return scores.merge(self.table("configs"))

    def report(self, path: str | Path | None = None, **keys: Any) -> str:
        """Write the self-contained page, by default as `report.html` in the results' folder. Returns where it is."""
        from stmotif_spark.report.page import write_report

        return write_report(self.view, keys, path)

    def plot(self, n: int = 10, by: str | None = None, **keys: Any) -> Any:
        """The data under its best findings. By score it is the paper's Figure 9, and by occurrences its Figure 10."""
        return _figures().draw_findings(self.view, self._config(keys), n, by)

    def plot_shapes(self, n: int = 10, by: str | None = None, **keys: Any) -> Any:
        """Each finding's occurrences, overlaid."""
        return _figures().draw_shapes(self.view, self._config(keys), n, by)

    def plot_sensitivity(self, **keys: Any) -> Any:
        """How the totals change with each key, the others held at one configuration's values."""
        return _figures().draw_sensitivity(self.view, self._config(keys))

    def plot_alphabet(self) -> Any:
        """The curve by which `alphabet: auto` chose: the paper's Figure 8."""
        return _figures().draw_alphabet(self.view)

    def plot_scalogram(self, series: int | str = 0) -> Any:
        """For regions: the scalogram and wavelet variance of one series, by number or label."""
        if isinstance(series, str):
            series = find_name(series, self.view.labels.series["label"].to_pylist(), "there is no series")
        return _figures().draw_scalogram(self.view, series)

    def summary(self, n: int = 5, by: str | None = None, **keys: Any) -> tuple[str, list[Sheet]]:
        """A line that names one configuration, and its best findings as tables to print."""
        config = self._config(keys)
        sheets = self.view.sheets(self.view.best(config, n, by)[0], self.view.columns_by.get(by or ""))
        return f"Configuration {config['config_id']}: {self.view.describe(config)}" + (
            "" if sheets else ". It found nothing."
        ), sheets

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
        # The classes keep a notebook from setting a label such as $x$ as mathematics.
        return (
            '<div class="tex2jax_ignore '
            f'mathjax_ignore"><p>{escape(self._title())}<br>{escape(heading)}</p>{"".join(tables)}</div>'
        )

    def _places(self, findings: Any, members: Any) -> Any:
        if findings.get("occurrences", pd.Series()).sum() > len(members):
            raise UserError(
                "the sweep did not store all these occurrences. List fewer, or run it again with more `occurrences`."
            )
        names = findings[[c for c in ("config_id", "query", "component", "rank", "motif") if c in findings]]
        own = names.iloc[members.pop("finding")].reset_index(drop=True)
        return self.view.labels.located(pd.concat([own, members.reset_index(drop=True)], axis=1))

    def _title(self) -> str:
        count = len(self.view.store.configs)
        return (
            f"{count:,} configuration{'s' * (count != 1)} of {self.view.analysis.name} on "
            f"{self.view.store.outline['data']}"
        )

    def _config(self, keys: dict[str, Any]) -> dict[str, Any]:
        return choose_config(self.view.store.configs, self.view.analysis, keys)

    def _table_names(self) -> list[str]:
        return [*self.view.analysis.schemas, "series", "times", "scores"]


def _check_columns(table: str, asked: Sequence[str] | None, present: Collection[str]) -> None:
    if unknown := [column for column in asked or () if column not in present]:
        raise UserError(f"`{table}` has no column '{unknown[0]}'. Choose from: {listed(present, 40)}.")


def _figures() -> Any:
    optional("matplotlib", "plot")
    from stmotif_spark.report import figures

    return figures

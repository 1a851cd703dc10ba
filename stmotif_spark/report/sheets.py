"""Formatting of small tables as text, Markdown, CSV or LaTeX. Each format escapes labels that come from the user."""

from __future__ import annotations

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

_LATEX_ESCAPES = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "–": "--", "₂": "$_2$"},
    **{"σ": r"$\sigma$", "κ": r"$\kappa$", "×": r"$\times$"},
}


@dataclass(frozen=True)
class Sheet:
    """A titled table whose cells are already formatted as strings."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, title: str, frame: pd.DataFrame) -> Sheet:
        rows = [list(map(format_value, row)) for row in frame.itertuples(index=False)]
        return cls(title, list(map(str, frame.columns)), rows)

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds only numbers and blanks. Such a column is aligned to the right."""
        return [all(_is_number(row[i]) or row[i] in ("", "–") for row in self.rows) for i in range(len(self.columns))]

    def text(self) -> str:
        return f"{printable(self.title)}\n" + "\n".join("  ".join(row).rstrip() for row in self._aligned(printable))

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"([\\`*_|<>\[\]$&~])", r"\\\1", printable(text))

        header, *rows = self._aligned(escape)
        rule = [
            "-" * max(len(cell) - 1, 1) + (":" if is_numeric else "-")
            for cell, is_numeric in zip(header, self.numeric, strict=True)
        ]
        return f"### {escape(self.title)}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))

    def csv(self) -> str:
        return csv_text([[self.title], self.columns, *self.rows])

    def latex(self) -> str:
        header, *rows = (" & ".join(row) + r" \\" for row in self._aligned(_escape_latex))
        column_spec = "".join("r" if is_numeric else "l" for is_numeric in self.numeric)
        lines = [
            r"\begin{table}[ht]",
            r"\centering",
            f"\\caption{{{_escape_latex(self.title)}}}",
            f"\\begin{{tabular}}{{{column_spec}}}",
        ]
        return "\n".join([*lines, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table}"])

    def _aligned(self, escape: Callable[[str], str]) -> list[list[str]]:
        """Return the header and the rows, with each cell escaped and padded to the width of its column."""
        rows = [[escape(cell) for cell in row] for row in (self.columns, *self.rows)]
        alignments = [
            (str.rjust if is_numeric else str.ljust, max(len(row[i]) for row in rows))
            for i, is_numeric in enumerate(self.numeric)
        ]
        return [[pad(cell, width) for cell, (pad, width) in zip(row, alignments, strict=True)] for row in rows]


def format_value(value: object) -> str:
    """Format a value for display. Floats get three decimals, or three significant digits if they are below 0.001."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, np.ndarray | list):
        return ", ".join(map(format_value, value))
    if not isinstance(value, float):
        return str(value)
    return f"{value:.3g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"


def short_number(value: float) -> str:
    """With three significant digits, or as a whole number if it has more."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def printable(text: str) -> str:
    """Replace line breaks, and control characters that a terminal would interpret, with spaces."""
    return "".join(char if char.isprintable() else " " for char in text)


def _escape_latex(text: str) -> str:
    return "".join(_LATEX_ESCAPES.get(char, char) for char in printable(text))


def _escape_formula(cell: object) -> object:
    """Put an apostrophe before text that starts like a formula, so that a spreadsheet does not evaluate it."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and not _is_number(cell)
    return f"'{cell}" if is_formula else cell


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(_escape_formula, row) for row in rows)
    return out.getvalue().rstrip("\n")


def export(frame: pd.DataFrame, format: str) -> str:
    """Return a whole DataFrame as CSV or JSON, with numbers at full precision. In CSV, a list is its JSON text."""
    if format == "json":
        records: Iterable[dict[str, object]] = frame.astype(object).where(frame.notna(), None).to_dict("records")
        return json.dumps(records, indent=1, ensure_ascii=False, default=_json_value)
    escaped_columns = {name: _csv_cells(frame[name]) for name in frame if frame[name].dtype.kind == "O"}
    escaped = frame.assign(**escaped_columns).rename(columns=_escape_formula)
    return str(escaped.to_csv(index=False, lineterminator="\n")).rstrip("\n")


def _csv_cells(column: pd.Series) -> pd.Series:
    if column.dtype == object:  # only such a column can hold lists, which `unique` cannot hash
        column = column.map(lambda cell: _json_text(cell) if isinstance(cell, np.ndarray | list | dict) else cell)
    return column.map({cell: _escape_formula(cell) for cell in column.unique()})


def _json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_json_value)


def _json_value(value: object) -> object:
    """What JSON holds for an Arrow list, date or decimal."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?(\d[\d,]*\.?\d*|\.\d+)(e[-+]?\d+)?%?", text) is not None

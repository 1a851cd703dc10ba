"""Small tables as text, Markdown, CSV or LaTeX. In each, a user's label stays plain text."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "–": "--", "₂": "$_2$"},
    **{"σ": r"$\sigma$", "κ": r"$\kappa$", "×": r"$\times$"},
}


@dataclass(frozen=True)
class Sheet:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, title: str, frame: Any) -> "Sheet":
        return cls(
            title, list(map(str, frame.columns)), [list(map(shown, row)) for row in frame.itertuples(index=False)]
        )

    @property
    def numeric(self) -> list[bool]:
        return [all(_is_number(row[i]) or row[i] in ("", "–") for row in self.rows) for i in range(len(self.columns))]

    def text(self) -> str:
        return f"{printable(self.title)}\n" + "\n".join("  ".join(row).rstrip() for row in self._aligned(printable))

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"([\\`*_|<>\[\]$&~])", r"\\\1", printable(text))

        head, *rows = self._aligned(escape)
        rule = [
            "-" * max(len(cell) - 1, 1) + (":" if right else "-")
            for cell, right in zip(head, self.numeric, strict=True)
        ]
        return f"### {escape(self.title)}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))

    def csv(self) -> str:
        out = io.StringIO()
        csv.writer(out, lineterminator="\n").writerows(
            map(inert, row) for row in ([self.title], self.columns, *self.rows)
        )
        return out.getvalue().rstrip("\n")

    def latex(self) -> str:
        head, *rows = (" & ".join(row) + r" \\" for row in self._aligned(latex_text))
        layout = "".join("r" if right else "l" for right in self.numeric)
        lines = [
            r"\begin{table}[ht]",
            r"\centering",
            f"\\caption{{{latex_text(self.title)}}}",
            f"\\begin{{tabular}}{{{layout}}}",
        ]
        return "\n".join([*lines, r"\hline", head, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table}"])

    def _aligned(self, escape: Any) -> list[list[str]]:
        rows = [[escape(cell) for cell in row] for row in (self.columns, *self.rows)]
        pads = [
            (str.rjust if right else str.ljust, max(len(row[i]) for row in rows))
            for i, right in enumerate(self.numeric)
        ]
        return [[pad(cell, width) for cell, (pad, width) in zip(row, pads, strict=True)] for row in rows]


def shown(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.3g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"


def printable(text: str) -> str:
    """Without line breaks, or the control characters that a terminal would obey."""
    return "".join(mark if mark.isprintable() else " " for mark in text)


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(mark, mark) for mark in printable(text))


def inert(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and not _is_number(cell)
    return f"'{cell}" if risky else cell


def export(frame: Any, format: str) -> str:
    """A whole DataFrame as CSV or JSON, with every digit."""
    if format == "json":
        records: Iterable[dict[str, Any]] = frame.astype(object).where(frame.notna(), None).to_dict("records")
        return json.dumps(records, indent=1, ensure_ascii=False)
    texts = {
        name: frame[name].map({c: inert(c) for c in frame[name].unique()})
        for name in frame
        if frame[name].dtype.kind == "O"
    }
    return str(frame.assign(**texts).rename(columns=inert).to_csv(index=False, lineterminator="\n")).rstrip("\n")


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?(\d[\d,]*\.?\d*|\.\d+)(e[-+]?\d+)?%?", text) is not None

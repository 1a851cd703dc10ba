"""Loads YAML as plain values, and collects the mistakes found in them with their line numbers.

Scalars stay text until a key's kind reads them. So `1e3` is a number where one is expected, and a station called
`NO` or `007` keeps its name.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stmotif_spark.errors import UserError
from stmotif_spark.storage import redact

if TYPE_CHECKING:
    from collections.abc import Iterator

    import yaml

MAX_BYTES, MAX_VALUES, MAX_DEPTH = 4 << 20, 200_000, 20

KeyPath = tuple[str | int, ...]  # the mapping keys and list indices that lead to a value


@dataclass
class Document:
    """A YAML file's content. Keys that come from Python or the command line are a document with no name or lines."""

    content: Any
    name: str = ""
    lines: dict[KeyPath, int] = field(default_factory=dict)
    mistakes: list[tuple[int, str]] = field(default_factory=list)  # (line, message)

    @classmethod
    def load(cls, path: Path) -> Document:
        import yaml

        document = cls(None, str(path))
        try:
            if path.stat().st_size > MAX_BYTES:
                raise UserError(f"{path}: a sweep file is YAML of at most {MAX_BYTES >> 20} MiB. Is this the data?")
            root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
        except OSError as error:
            raise UserError(f"{path}: cannot read this sweep file ({error.strerror}).") from None
        except RecursionError:
            raise UserError(f"{path}: it is nested more than {MAX_DEPTH} deep.") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise UserError(
                f"{path}, line {line}: this is not valid YAML: {error.problem}. Indent with spaces, and quote odd text."
            ) from None
        except yaml.YAMLError:
            raise UserError(f"{path}: a sweep file is YAML text. Save it as UTF-8.") from None
        document.content = root and document._convert(root, document.root, count(1))
        return document

    @property
    def root(self) -> Place:
        return Place(self, ())

    def raise_mistakes(self) -> None:
        """Raise one `UserError` that lists the mistakes so far, if there are any."""
        found = sorted(dict.fromkeys(self.mistakes), key=lambda mistake: mistake[0])
        if found:
            lines = [
                f"{self.name}{f', line {line}' if line else ''}: {text}".removeprefix(": ") for line, text in found[:40]
            ]
            raise UserError("\n".join(lines))

    def _convert(self, node: yaml.Node, place: Place, counter: Iterator[int]) -> Any:
        """The node as lists, dicts, strings and None. `counter` counts the nodes, each use of an alias included."""
        import yaml

        if next(counter) > MAX_VALUES or len(place.path) > MAX_DEPTH:
            raise UserError(
                f"{self.name}: with its aliases expanded it has more than {MAX_VALUES:,} values, or is nested "
                f"more than {MAX_DEPTH} deep."
            )
        self.lines.setdefault(place.path, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in ("", "~", "null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, place / i, counter) for i, item in enumerate(node.value)]
        merged: dict[str, Any] = {}  # what `<<: *alias` brings in
        written: dict[str, Any] = {}
        for key, value in node.value:
            name = key.value.strip() if isinstance(key, yaml.ScalarNode) else "?"
            name = (
                name if place.path[-1:] in (("select",), ("fields",)) else name.lower()
            )  # these hold the user's names
            self.lines[*place.path, name] = key.start_mark.line + 1
            if name in written:
                (place / name).complain(f"`{name}` is repeated. Keep one; for several values, write a list.")
            converted = self._convert(value, place / name, counter)
            parts = converted if isinstance(converted, list) else [converted]
            if name == "<<" and all(isinstance(part, dict) for part in parts):
                merged = {name: value for part in reversed(parts) for name, value in part.items()}
            else:
                written[name] = converted
        return merged | written


@dataclass(frozen=True)
class Place:
    """The place of one value in a document. `place / name` is the place of an entry of that value."""

    document: Document
    path: KeyPath

    def __truediv__(self, step: str | int) -> Place:
        return Place(self.document, (*self.path, step))

    @property
    def name(self) -> str:
        """How messages name it, such as `input.stations`. A grid key is named alone."""
        return "`" + ".".join(step for step in self.path if isinstance(step, str)).removeprefix("grid.") + "`"

    def complain(self, message: str) -> None:
        """Record a mistake, at the line of this value or else of the nearest value that contains it."""
        lines = self.document.lines
        line = next((lines[self.path[:n]] for n in range(len(self.path), -1, -1) if self.path[:n] in lines), 0)
        self.document.mistakes.append((line, redact(message)))

"""YAML to plain values that remember their lines.

Scalars stay text until a key's own type reads them, so `1e3` is a number where one is wanted, and the station
`NO` or `007` is not.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from stmotif_spark.errors import UserError
from stmotif_spark.storage import redact

MOST_BYTES, MOST_VALUES, MOST_DEPTH = 4 << 20, 200_000, 20

Place = tuple[str | int, ...]


@dataclass
class Document:
    name: str
    content: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    mistakes: list[tuple[int, str]] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> "Document":
        document = cls(str(path))
        try:
            if path.stat().st_size > MOST_BYTES:
                raise UserError(f"{path}: a sweep file is YAML of at most {MOST_BYTES >> 20} MiB. Is this the data?")
            root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
        except OSError as error:
            raise UserError(f"{path}: cannot read this sweep file ({error.strerror}).") from None
        except RecursionError:
            raise UserError(f"{path}: it is nested more than {MOST_DEPTH} deep.") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise UserError(
                f"{path}, line {line}: this is not valid YAML: {error.problem}. Indent with spaces, and quote odd text."
            ) from None
        except yaml.YAMLError:
            raise UserError(f"{path}: a sweep file is YAML text. Save it as UTF-8.") from None
        document.content = root and document._plain(root, (), [0])
        return document

    def complain(self, place: Place, message: str) -> None:
        known = next((place[:n] for n in range(len(place), 0, -1) if place[:n] in self.lines), ())
        self.mistakes.append((self.lines.get(known, 0), redact(message)))

    def raise_mistakes(self) -> None:
        found = sorted(dict.fromkeys(self.mistakes), key=lambda mistake: mistake[0])
        if found:
            lines = [
                f"{self.name}{f', line {line}' if line else ''}: {text}".removeprefix(": ") for line, text in found[:40]
            ]
            raise UserError("\n".join(lines))

    def _plain(self, node: yaml.Node, place: Place, seen: list[int]) -> Any:
        seen[0] += 1
        if seen[0] > MOST_VALUES or len(place) > MOST_DEPTH:
            raise UserError(
                f"{self.name}: with its aliases expanded it has more than {MOST_VALUES:,} values, or is nested "
                f"more than {MOST_DEPTH} deep."
            )
        self.lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in ("", "~", "null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*place, i), seen) for i, item in enumerate(node.value)]
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            name = key.value.strip() if isinstance(key, yaml.ScalarNode) else "?"
            name = name if place[-1:] == ("select",) else name.lower()
            self.lines[*place, name] = key.start_mark.line + 1
            if name in own:
                self.complain((*place, name), f"`{name}` is repeated. Keep one; for several values, write a list.")
            plain = self._plain(value, (*place, name), seen)
            parts = plain if isinstance(plain, list) else [plain]
            if name == "<<" and all(isinstance(part, dict) for part in parts):
                merged = {name: value for part in reversed(parts) for name, value in part.items()}
            else:
                own[name] = plain
        return merged | own

"""What an output folder holds, as readers and the writer both see it.

TABLE/empty.parquet          the schema, with no rows
TABLE/<step>-<n>.parquet     rows; they count once the step has its record
configs/<step>.parquet       the step's commit record
_stmotif/                    the manifest, a copy of the data, and a record of each run
_staging/                    files that tasks are writing
"""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow.parquet as pq

from stmotif_spark.errors import UserError
from stmotif_spark.storage import Location

FORMAT = 1
OWN, STAGING = "_stmotif", "_staging"
RECORD_KEY = b"stmotif"


@dataclass(frozen=True)
class Step:
    configs: Any  # an Arrow table of the configurations that the step added
    files: dict[str, list[str]]  # by table
    kept: dict[str, float]  # for each configuration that it wrote for: how many best groups have their occurrences

    @classmethod
    def read(cls, record: Location) -> "Step":
        with record.open() as file:
            parquet = pq.ParquetFile(file)
            about = json.loads(parquet.metadata.metadata[RECORD_KEY])
            kept = {config: math.inf if n == "all" else n for config, n in about["kept"].items()}
            return cls(parquet.read(use_threads=False).replace_schema_metadata(), about["files"], kept)


def kept_by(steps: Iterable[Step]) -> dict[str, float]:
    kept: dict[str, float] = {}
    for step in steps:
        kept |= {config: max(n, kept.get(config, 0)) for config, n in step.kept.items()}
    return kept


class Folder:
    def __init__(self, location: Location) -> None:
        self.location = location
        self.own, self.staging = location / OWN, location / STAGING
        self.manifest_file, self.values_file = self.own / "manifest.json", self.own / "values.npy"

    @cached_property
    def manifest(self) -> dict[str, Any]:
        if not self.manifest_file.exists():
            raise UserError(f"{self.location} holds no results. Name the `output` folder of a sweep that has run.")
        try:
            manifest: dict[str, Any] = json.loads(self.manifest_file.read())
        except ValueError:
            raise UserError(f"{self.manifest_file} is damaged. Run the sweep into a new folder.") from None
        if manifest["format"] > FORMAT:
            raise UserError(f"{self.location} was written by stmotif-spark {manifest['version']}. Upgrade to open it.")
        return manifest

    def step_of(self, name: str) -> str | None:
        """The step that a file belongs to; None if it is not ours. Step names start with the folder's random id."""
        found = re.fullmatch(rf"({self.manifest['id']}[0-9a-f]{{8}})(-[0-9a-f]+)?(\.parquet)?", name)
        return found[1] if found else None

    def derived_name(self, table: str) -> str:
        """The one file of a table that is derived from the results, such as `scores`."""
        return f"{table}-{self.manifest['id']}.parquet"

    def steps(self) -> dict[str, Step]:
        records = self.location / "configs"
        return {step: Step.read(records / name) for name in records.names() if (step := self.step_of(name))}

    def kept(self) -> dict[str, float]:
        """The finished configurations, each with how many of its best groups have their occurrences stored."""
        return kept_by(self.steps().values()) if self.manifest_file.exists() else {}

    def runs(self) -> list[dict[str, Any]]:
        """Oldest first."""
        return [
            json.loads((self.own / name).read()) for name in self.own.names() if re.fullmatch(r"run-.*\.json", name)
        ]

    def check(self, analysis: str, fingerprint: str) -> None:
        """Refuse to add results of another kind, or of other data."""
        if self.manifest["analysis"] != analysis:
            raise UserError(
                f"{self.location} holds results of `analysis: {self.manifest['analysis']}`. Choose another folder "
                "with --output."
            )
        if self.manifest["fingerprint"] != fingerprint:
            raise UserError(
                f"{self.location} holds results of different data ({self.manifest['data']}): the values, labels or "
                "`input` keys differ. Choose another folder with --output, or delete that one."
            )

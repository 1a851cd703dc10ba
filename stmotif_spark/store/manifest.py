"""Ties an output folder to one analysis and one input, and migrates the manifest of format 1."""

import hashlib
import secrets
from collections.abc import Mapping
from typing import Any

import numpy as np

from stmotif_spark.arrays import CHUNK, spans
from stmotif_spark.data.copy import FieldCopy
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.fingerprint import field_fingerprint, hash_values
from stmotif_spark.data.inputs import Input
from stmotif_spark.errors import UserError
from stmotif_spark.store.folder import FORMAT, Folder
from stmotif_spark.store.parquet import Damaged, read_table, reading
from stmotif_spark.version import __version__


def new_manifest(analysis: str, data: Input) -> dict[str, Any]:
    return _stamp(data) | {"id": secrets.token_hex(4), "analysis": analysis, **outline_of(data)}


def outline_of(data: Input) -> dict[str, Any]:
    """The data's own outline, and its calendar if that is a climate model's, which the time labels do not show."""
    times = (field.time for field in data.variables.values() if isinstance(field, Dataset))
    calendar = next((getattr(time.values[0], "calendar", None) for time in times), None)
    return data.outline() | ({"calendar": calendar} if calendar else {})


def current_manifest(folder: Folder, analysis: str, data: Input) -> dict[str, Any]:
    """The folder's manifest, brought up to date. Raises `UserError` if it is of another analysis or other data."""
    if folder.manifest["analysis"] != analysis:
        raise UserError(
            f"{folder.location} holds results of `analysis: {folder.manifest['analysis']}`. Choose another folder "
            "with --output."
        )
    if difference := describe_difference(folder, data):
        raise UserError(
            f"{folder.location} holds results of different data ({folder.manifest['data']}). {difference} The file, "
            "the `input` keys or the way that they are read may have changed. Choose another folder with --output, "
            "or delete that one."
        )
    if folder.manifest["format"] < FORMAT:
        return folder.manifest | _stamp(data)
    if data.fingerprint.keys() <= folder.manifest["fingerprint"].keys():
        return folder.manifest
    return folder.manifest | data.outline() | {"fingerprint": folder.manifest["fingerprint"] | dict(data.fingerprint)}


def describe_difference(folder: Folder, data: Input) -> str | None:
    """A sentence on how this data differs from what the folder's results are about. None if it is the same."""
    stored = folder.manifest["fingerprint"]
    if folder.manifest["format"] == 1:
        stored = _migrated_fingerprint(folder, data) if isinstance(data, Dataset) else {"values": ""}
    differing = [part for part, value in data.fingerprint.items() if stored.get(part, value) != value]
    if "shape" in differing:
        return f"This is {data!r}."
    if "series labels" in differing:
        differing = [part for part in differing if part != "order of the series"]
    return f"It differs in: {', '.join(differing)}." if differing else None


def _stamp(data: Input) -> dict[str, Any]:
    return {"format": FORMAT, "version": __version__, "fingerprint": dict(data.fingerprint)}


def _migrated_fingerprint(folder: Folder, data: Dataset) -> Mapping[str, str]:
    """Today's fingerprint for a folder of format 1, from its label tables and its copy of the data."""
    shape, axes = tuple(folder.manifest["shape"]), [axis["name"] for axis in folder.manifest["axes"][1:]]
    try:
        with reading(folder.copy_file()) as file:
            values_hash = hash_values(FieldCopy(file, shape))
        times, series = (read_table(folder.label_file(table)) for table in ("times", "series"))
        return field_fingerprint(values_hash, shape, times["label"], series, axes)
    except (Damaged, ValueError):
        pass
    # Without those files, the old hash can still show that the values and labels are the same.
    if _format_1_hash(data) != folder.manifest["fingerprint"]:
        return {**data.fingerprint, "values": ""}
    try:
        series = read_table(folder.label_file("series"))
    except Damaged:
        return data.fingerprint
    return field_fingerprint(data.fingerprint["values"], shape, data.time.labels(), series, axes)


def _format_1_hash(data: Dataset) -> str:
    digest = hashlib.sha256(repr(data.shape).encode())
    for rows in data.chunks():
        for start, stop in spans(rows.shape[1], CHUNK):
            part = np.add(rows[:, start:stop], 0.0, dtype=np.float64, order="C")
            part[np.isnan(part)] = np.nan
            digest.update(part.data)
    for axis in (data.time, *data.space):
        digest.update(axis.labels().buffers()[2] or b"")
    return digest.hexdigest()

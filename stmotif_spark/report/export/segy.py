"""Exports a copy of the SEG-Y input in which each sample holds the number of the finding that covers it, or 0."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from stmotif_spark.arrays import CHUNK, Array, spans
from stmotif_spark.data.formats import FORMATS
from stmotif_spark.data.formats.segy_file import SegyFile
from stmotif_spark.data.formats.segy_traces import TracePlaces, place_traces
from stmotif_spark.data.source import Source
from stmotif_spark.errors import UserError
from stmotif_spark.report.export.exported import GENERATOR, Exported

# An export is marked in the last bytes of the binary header, which no revision of the standard assigns.
_MARK = GENERATOR.encode()
_MARK_OFFSET = 3600 - len(_MARK)
_COMPARED_TRACES = 100
_NAME_THE_INPUT = "Name it with --input (in Python, `export(…, input=…)`)."


def write(exported: Exported, path: Path) -> None:
    labels, source = exported.field.labels, _segy_source(exported)
    with source.on_disk() as original:
        try:
            file = SegyFile(original)
            places = place_traces(file, source, labels.series, labels.times)
        except ValueError as error:
            raise _other_data(exported, source, str(error).rstrip(".")) from None
        if not _has_the_values(exported, file, places):
            raise _other_data(exported, source, "its values differ")
        stored_numbers = file.encode(np.arange(exported.numbers.max(initial=0) + 1))
        if (file.decode(stored_numbers) != np.arange(len(stored_numbers))).any():
            raise UserError(
                f"the samples of {source.name} are of type {file.dtype}, which cannot hold the number "
                f"{exported.numbers.max()}. Lower -n, or export as netcdf."
            )
        mask = exported.mask()
        chunks = spans(len(file.samples), CHUNK // places.time_count)
        with path.open("wb") as stream:
            file.write_copy(stream, (stored_numbers[_samples(mask, places, *span)] for span in chunks))
            stream.seek(_MARK_OFFSET)
            stream.write(_MARK)


def is_export(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(3600)[_MARK_OFFSET:] == _MARK


def _segy_source(exported: Exported) -> Source:
    """The keys of the one file that the configuration's variable was read from."""
    source, variable = exported.source, exported.config.get("variable")
    if source.fields:
        source = source.fields[variable or next(iter(source.fields))]
    elif isinstance(source.variable, tuple):
        source = replace(source, variable=variable)
    name = source.name if source.has_files else exported.input_name
    if len(source.paths) > 1 or Path(name).suffix.lower() not in FORMATS["SEG-Y"][1].split():
        raise UserError(
            f"a SEG-Y export takes its headers from the input, and {name} is not one SEG-Y file. Export it as netcdf."
        )
    if not (source.has_files and source.is_at_hand):
        raise UserError(f"a SEG-Y export takes its headers from {name}, which was not found. {_NAME_THE_INPUT}")
    if len(files := source.each_file()) > 1:
        raise UserError(f"a SEG-Y export takes its headers from one file, and {name} is several. Export it as netcdf.")
    return files[0]


def _other_data(exported: Exported, source: Source, reason: str) -> UserError:
    return UserError(f"{source.name} is not the data of {exported.view.store.name}: {reason}. {_NAME_THE_INPUT}")


def _has_the_values(exported: Exported, file: SegyFile, places: TracePlaces) -> bool:
    """Whether some traces, spread over the file, have the values that were analysed."""
    values, traces = exported.field.values(exported.config.get("variable")), np.flatnonzero(places.series >= 0)
    for trace in traces[:: 1 + len(traces) // _COMPARED_TRACES]:
        series = int(places.series[trace])
        analysed = values.rows(series, series + 1)[0]
        is_present = ~np.isnan(analysed)
        samples = file.samples[trace].take(places.times[is_present] - places.shifts[trace], mode="clip")
        if not np.allclose(file.decode(samples), analysed[is_present], rtol=1e-6, atol=1e-37):
            return False
    return bool(len(traces))


def _samples(mask: Array, places: TracePlaces, start: int, stop: int) -> Array:
    """The findings' numbers at each sample of these traces."""
    series = places.series[start:stop]
    used = np.flatnonzero(series >= 0)
    at_all_times = np.zeros((len(series), places.time_count), mask.dtype)
    at_all_times[np.ix_(used, places.times)] = mask[series[used]]
    return np.take_along_axis(at_all_times, places.shifts[start:stop, None] + np.arange(places.sample_count), axis=1)

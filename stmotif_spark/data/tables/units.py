"""Recognition of units of measurement in column names and in the rows under a header."""

import re

from stmotif_spark.data.tables.cells import classify_cell

_UNIT = re.compile(
    r"(?i:[kcmµun]?m[23]?|[kmµun]?g|[mµun]?s|[hkm]?pa|m?bar|mb|[kmg]wh?|mv|ma|ml|k?hz|db|ppm|ppb|psu|ntu|cfs|mph|kph|"
    r"kts?|knots|ft|feet|in|inch(es)?|met(er|re)s?|percent|volts?|counts?|celsius|kelvin|deg(rees?)?[ _]?\w*|utc|"
    r"units?|sec(onds)?|min)|[CFKVWh]|[^/]{1,5}/\D.{0,7}|.{0,3}[%°º‰²³^].{0,6}|\w+( \w+-\d)+"
)
# Loggers and agencies also describe a column by its processing (Avg), its width and type (14n) or its date format.
_DESCRIPTION = re.compile(r"TS|RN|Smp|Avg|Tot|Min|Max|Std|\d+[sdn]|(?i:[ymdhs:/. -]{8,})")


def is_units_row(cells: list[str]) -> bool:
    """Return whether most of a row's filled cells describe their columns instead of naming them."""
    filled = [cell for cell in cells if classify_cell(cell) != "missing"]
    matches = sum(bool(cell[0] in "([" or _UNIT.fullmatch(cell) or _DESCRIPTION.fullmatch(cell)) for cell in filled)
    return 2 * matches > len(filled) or not filled


def column_unit(name: str, cell_below: str) -> str:
    """Return the unit in a column's cell of the units row or at the end of its name, as in "rain (mm)", or ""."""
    if classify_cell(cell_below) == "text" and not _DESCRIPTION.fullmatch(cell_below):
        return cell_below[1:-1].strip() if cell_below[0] + cell_below[-1] in ("()", "[]") else cell_below
    match = re.search(r"([(\[])([^(\[]+)[)\]]$", name)
    # Round brackets also hold remarks, as in "Bern (CH)", so only a known unit is taken from them.
    return match[2].strip() if match and (match[1] == "[" or _UNIT.fullmatch(match[2].strip())) else ""

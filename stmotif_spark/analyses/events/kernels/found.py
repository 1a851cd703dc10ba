"""What both methods give: events with their members and shapes, as flat arrays."""

from typing import NamedTuple

from stmotif_spark.arrays import Array


class Found(NamedTuple):
    """Events, best first. Members and shapes are concatenated, and each event's start at its offset."""

    strength: Array  # what they are ranked and tested by
    energy: Array  # the sum of squares that each explains
    peak: Array
    member_offsets: Array
    series: Array  # this and the next five have a row for each member, by series and then by time
    time: Array
    length: Array
    peak_time: Array
    gain: Array
    similarity: Array
    arrival: Array  # for each member, the time that its event's movement is fitted to; NaN if it does not count
    shape_offsets: Array
    shapes: Array

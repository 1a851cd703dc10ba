"""The edges between a group's occurrences, whose mean length gives its proximity. `measures` picks the way."""

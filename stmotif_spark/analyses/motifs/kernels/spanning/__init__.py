"""Algorithms that find the edges between a group's occurrences, whose mean length gives the group's proximity.

`measures` chooses which algorithm to use for each group.
"""

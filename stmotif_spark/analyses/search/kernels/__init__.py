"""Distances from a query to every window, and the selection of the nearest."""

"""The kernels of `analysis: events`."""

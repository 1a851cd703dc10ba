"""Kernels that more than one analysis uses. A kernel works on arrays, and knows no file format and no Spark."""

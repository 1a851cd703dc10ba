"""Wavelet scalograms, and their rotated principal components."""

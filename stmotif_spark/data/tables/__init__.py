"""Conversion of tables, whatever their file format and layout, to time series."""

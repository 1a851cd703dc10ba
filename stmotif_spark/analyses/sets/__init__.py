"""`analysis: sets`: sets of similar windows within each single series."""

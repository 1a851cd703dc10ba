"""From rows and columns, however they were saved, to series."""

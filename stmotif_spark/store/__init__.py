"""The output folder: its tables, the commit that makes a configuration whole or absent, repairs and migrations."""

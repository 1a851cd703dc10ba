"""The output folder: Parquet files, and the commit that makes a configuration whole or absent."""

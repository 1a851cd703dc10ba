"""Starts Spark, and runs a plan's tasks on it. No other folder imports pyspark."""

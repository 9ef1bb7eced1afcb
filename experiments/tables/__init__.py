"""Regression and classification on a table from a CSV or Parquet file."""

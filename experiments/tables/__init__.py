"""Regression and classification on text, Parquet and Excel files, data frames and arrays."""

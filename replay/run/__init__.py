"""A run in progress, and the ways it comes about."""

"""Putting generations on a tape, and getting them onto the disk."""

"""Runs and sweeps, from a user's options."""

"""Replaying a run from its past, many times, to find what its outcome depended on."""

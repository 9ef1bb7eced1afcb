"""Genomes, events, the fold, networks and decisions. No I/O and no clock."""

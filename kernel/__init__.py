"""Genomes, events, the fold, networks and decisions. It reads no clock and no user's file."""

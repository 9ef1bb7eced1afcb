"""Genomes as networks that compute."""

"""Searches that keep an archive: novelty, Pareto fronts and MAP-Elites."""

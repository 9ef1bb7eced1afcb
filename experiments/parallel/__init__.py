"""Scoring on threads, in other processes, and on clusters."""

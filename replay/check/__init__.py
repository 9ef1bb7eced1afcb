"""Holding a tape against today's decisions, or against another tape."""

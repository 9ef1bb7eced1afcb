"""Choosing the champion, which is the genome that a user takes away."""

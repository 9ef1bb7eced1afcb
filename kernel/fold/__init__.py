"""Each stage's events, its part of the fold, and its tables in a snapshot."""

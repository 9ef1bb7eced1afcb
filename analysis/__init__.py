"""SQL over tapes, and statistics over many runs."""

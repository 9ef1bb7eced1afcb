"""SQL over tapes, stories, reports, exports, and comparisons of runs."""

"""Opening a tape, and folding it."""

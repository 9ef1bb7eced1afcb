"""Finding, locking and safely writing files."""

"""Tasks, workers and sweeps."""

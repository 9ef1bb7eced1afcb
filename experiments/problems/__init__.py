"""From what a user calls a task, be it a function or an environment, to its scores."""

"""The files of neat-python: its INI configuration, and its networks as JSON."""

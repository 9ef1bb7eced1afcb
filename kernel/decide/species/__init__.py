"""The stages that sort a generation into species, and review those."""

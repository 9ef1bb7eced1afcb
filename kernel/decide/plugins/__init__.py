"""Users' own stages and operators, which are written in plain Python."""

"""What a stored tape says, in a form that can be kept beside it and compared in later releases."""

import hashlib
import json

import numpy as np

import evotape


def _rounded(value):
    """DuckDB sums in any order, so the last digits of a mean may vary."""
    return f"{value:.9g}" if isinstance(value, float) else value


def sql_answers(path, tables):
    """A short hash of the rows of each table, given with the columns to take."""
    answers = {}
    with evotape.connect(path) as connection:
        for table, columns in tables.items():
            listed = ", ".join(f'"{name}"' for name in columns)
            rows = connection.sql(f"select {listed} from {table}").fetchall()
            lines = sorted(json.dumps(list(map(_rounded, row))) for row in rows)
            answers[table] = hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]
    return answers


def probe_rows(network):
    return (np.arange(3 * network.inputs).reshape(3, -1) % 7 - 3) / 4

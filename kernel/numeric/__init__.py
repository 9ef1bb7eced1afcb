"""Compilation, arrays, maths and random numbers, with the same bits on every CPU."""

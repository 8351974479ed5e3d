"""Columns in, results out: a file per question."""

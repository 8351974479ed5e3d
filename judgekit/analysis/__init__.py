"""Columns in, results out: a file per question.

They share `reading` (columns to arrays), `maths` (arrays to intervals) and `results` (their look).
"""

"""What the released version, commit f6442d4, stored and computed. Every later one must match.

`cases/` has the calls, `data/` what that commit made of them, and `make.py` wrote `data/`.
A golden changes only where its figure was wrong, and then with a line in the changelog.
"""

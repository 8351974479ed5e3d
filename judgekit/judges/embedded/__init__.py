"""The embedded judges: their wording, their model files and their runtime."""

"""A Python file and a JavaScript file per widget."""

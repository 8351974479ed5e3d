"""A frame's columns as checked arrays."""

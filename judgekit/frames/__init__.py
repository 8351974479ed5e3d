"""The column contract: the only code that knows how a frame's columns are named."""

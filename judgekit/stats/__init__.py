"""Arrays in, figures with their intervals out. Nothing here reads a frame."""

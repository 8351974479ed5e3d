"""What needs both judging and analysis."""

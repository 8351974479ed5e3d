"""What is asked: scales, criteria, rubrics, prompts, and the reading of replies."""

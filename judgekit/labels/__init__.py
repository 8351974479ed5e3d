"""People's labels: sampling, the label file and sheets."""

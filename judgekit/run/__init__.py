"""Frame in, frame out: scheduling, caching and combining a judge's verdicts."""

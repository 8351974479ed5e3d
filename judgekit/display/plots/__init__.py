"""Tables in, matplotlib axes out."""

"""What analyses return: whole or by slice, as text, HTML and a verdict."""

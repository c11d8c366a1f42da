"""Models drawn as text, DOT and HTML."""

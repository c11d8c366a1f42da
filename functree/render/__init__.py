"""Models drawn as text, SVG, DOT and HTML."""

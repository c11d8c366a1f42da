"""Learning the most accurate sum of rules that fits a budget of bytes."""

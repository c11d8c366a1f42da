"""The compiled inner loops of growing and pruning."""

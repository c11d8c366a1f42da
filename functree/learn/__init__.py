"""Learners, growing, pruning, forests and cross-validation."""

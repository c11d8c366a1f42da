"""Answers for one row and for batches."""

"""Making trees smaller."""

"""Hypothesis strategies and assertions for trees."""

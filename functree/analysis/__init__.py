"""Questions about a trained model: regions, rules, scores and importances."""

"""Questions about a trained model: scores, regions, rules, reasons, witness rows and proofs."""

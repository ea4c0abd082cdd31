"""From scores to decisions: reject thresholds, and the answer for each eye."""

"""Statistical tests of the cards (docs/fairness.md). They never fault a round."""

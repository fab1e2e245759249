"""COFFEE: explanations whose quality does not depend on a protected attribute. See docs/fairness.md."""

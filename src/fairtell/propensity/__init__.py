"""How likely each example was to be observed, and the weight that follows."""

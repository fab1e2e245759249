"""From a review log to training examples, in plain Python."""

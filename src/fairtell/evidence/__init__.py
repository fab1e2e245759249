"""What reviewers say of each item, as data. Nothing here imports MindSpore."""

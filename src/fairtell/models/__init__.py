"""The networks that rate and write, and how sentences are decoded."""

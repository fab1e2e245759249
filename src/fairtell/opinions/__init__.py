"""The reader: what each review says of its item, found offline by a small tagger."""

"""Whether a person is watching, and so whether to draw progress bars."""

import sys


def is_watched() -> bool:
    """A notebook's stream is no terminal, but it redraws a line as one does."""
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")

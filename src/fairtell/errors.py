"""The one error that users are meant to see."""


class FairtellError(Exception):
    """Bad input or a bad environment. The message is one line that names the cause and the cure."""

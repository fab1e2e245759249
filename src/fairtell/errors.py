"""The one error that users are meant to see."""


class FairtellError(Exception):
    """Bad input or a bad environment. The message is one line that names the cause and the cure."""


class Interrupted(FairtellError):
    """A signal ended the job, after its work was saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number

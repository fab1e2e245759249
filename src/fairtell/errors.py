"""The one error that users are meant to see."""


class FairtellError(Exception):
    """Bad input or a bad environment. The message is one line that names the cause and the cure."""

    def __init__(self, cause: str, advice: str = "") -> None:
        """`advice` is kept apart where a caller may know a better one."""
        super().__init__(f"{cause}. {advice}" if advice else cause)
        self.cause, self.advice = cause, advice


class BadField(FairtellError):
    """One input of a question is at fault."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field} {problem}")
        self.field, self.problem = field, problem

    def __reduce__(self) -> tuple[object, ...]:  # a process pool hangs on an error that it cannot unpickle
        return type(self), (self.field, self.problem)


class Interrupted(FairtellError):
    """A signal ended the job, after its work was saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number

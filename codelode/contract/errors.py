"""Failures that a user can act on: a stable code, the cause and the next step, on one line."""

from enum import StrEnum


class Code(StrEnum):
    BAD_ARGUMENT = "BAD_ARGUMENT"
    BAD_PROJECT = "BAD_PROJECT"
    BAD_FILE = "BAD_FILE"
    BUSY = "BUSY"
    DAEMON_UNAVAILABLE = "DAEMON_UNAVAILABLE"
    FETCH_FAILED = "FETCH_FAILED"
    GIT_FAILED = "GIT_FAILED"
    MODEL_UNAVAILABLE = "MODEL_UNAVAILABLE"
    NOT_INSTALLED = "NOT_INSTALLED"
    SERVICE_FAILED = "SERVICE_FAILED"
    INTERNAL = "INTERNAL"


class CodelodeError(Exception):
    def __init__(self, code: Code, cause: str, next_step: str) -> None:
        self.code, self.cause, self.next_step = code, " ".join(cause.split()).rstrip("."), next_step
        self.message = f"{self.cause}. {next_step}".rstrip()  # For people, who have no use for the code.
        super().__init__(f"{code}: {self.message}")

    def __reduce__(self) -> tuple[type, tuple[Code, str, str]]:
        return CodelodeError, (self.code, self.cause, self.next_step)


def explained(error: Exception) -> CodelodeError:
    """Any failure in the form that users see."""
    if isinstance(error, CodelodeError):
        return error
    if isinstance(error, OSError):
        return CodelodeError(Code.BAD_FILE, str(error), "Check the path, its permissions and the free disk space.")
    return CodelodeError(Code.INTERNAL, f"{type(error).__name__}: {error}", "Run `codelode doctor`.")

"""Why something could not be fetched. A reason never quotes a server's reply, which could echo a token."""


class FetchError(Exception):
    """One download failed or is of no use. Others may still succeed."""

    def __init__(self, reason: str, status: int = 0) -> None:
        super().__init__(reason)
        self.status = status


class AbsentError(FetchError):
    """The server works, and has nothing there for us."""


class RefusedError(FetchError):
    """The URL leads somewhere that the user has not allowed."""


class LimitError(FetchError):
    """The whole fetch has used up its time or its bytes."""

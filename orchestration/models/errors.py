"""The ways in which a model fails."""


class ProviderError(Exception):
    """No reply came. The message names the cause and the fix, and holds no secret."""

    def __init__(self, message: str, *, retry: bool = False, wait: float | None = None, billed: bool = False) -> None:
        super().__init__(message)
        self.retry = retry
        self.wait = wait
        # The provider may have done the work, so the attempt counts as one that was cut off.
        self.billed = billed


class RateLimited(ProviderError):
    pass


class RequestRefused(ProviderError):
    """Something in the request is at fault, so a changed one may be taken. `complaint` is in lower case."""

    def __init__(self, message: str, complaint: str, *, billed: bool = False) -> None:
        super().__init__(message, billed=billed)
        self.complaint = complaint


class UnusableReply(Exception):
    """A reply came, and nothing could be made of it. `prose` is its text, if it was at least plain words."""

    def __init__(self, message: str, prose: str = "", last_text: str = "", problem: str = "") -> None:
        super().__init__(message)
        self.prose = prose
        # The last reply as it came, and what was wrong with it.
        self.last_text = last_text
        self.problem = problem


class TooLong(ProviderError):
    def __init__(self) -> None:
        super().__init__(
            "The question, the brief and people's replies do not fit its model, even with the talk compacted. "
            "Use a model with a larger `context_window`."
        )


class ToolsRefused(Exception):
    """The provider takes no native tool calls, so they must be asked for through a schema."""

"""How long the Slack side waits for things, in seconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    request: float = 15
    # A look-up inside a listener, which Slack gives three seconds in all.
    lookup: float = 2
    # After a post whose outcome is unknown, before looking for it.
    settle: float = 3
    first_retry: float = 1
    # Between two updates of one card.
    card: float = 1.5
    # For a new socket to say hello, or a broken one to mend itself.
    socket_grace: float = 10
    # For any event to arrive after one of our posts, which Slack always echoes.
    echo: float = 60

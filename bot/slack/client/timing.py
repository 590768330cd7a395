"""How long the Slack side waits for things, in seconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    request: float = 15
    # A look-up inside a listener, which makes two at most and has three seconds in all.
    lookup: float = 1.25
    # After a post whose outcome is unknown, before looking for it.
    settle: float = 3
    first_retry: float = 1
    # Between two edits in the whole workspace, for which Slack allows about 50 a minute.
    edit: float = 1.25
    # A check that this process still runs a session is too old to act on after this, as when it was frozen.
    stall: float = 3
    # At a start, the longest that sessions wait for the replies that came while Homeroom was down.
    catch_up: float = 5
    # For a new socket to say hello, or a broken one to mend itself.
    socket_grace: float = 10
    # For any event to arrive after one of our posts, which Slack always echoes.
    echo: float = 60
    # Between looks for digests, reminders and summaries that are due.
    tick: float = 15
    # Between roll-ups, and between applications of the retention period.
    upkeep: float = 1800

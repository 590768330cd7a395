"""What waits for a person's decision, and what has been decided."""

from dataclasses import dataclass

from orchestration.log.events import Decided, Event, Held

REMIND_AFTER_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Ruling:
    held: Held
    decided: Decided


@dataclass(frozen=True)
class Approvals:
    # The seq of the verdict or held round that waits. Nothing else goes on meanwhile.
    request: int | None = None
    requested_at: float = 0
    # Single results that wait, while other work goes on.
    holds: tuple[Event[Held], ...] = ()
    rulings: tuple[Ruling, ...] = ()
    # The `waiting_since` for which the reminder has been sent.
    reminded_for: float | None = None
    # The decision that ended the session.
    decision: Decided | None = None

    @property
    def open_requests(self) -> list[int]:
        return [*(hold.seq for hold in self.holds), *([self.request] if self.request else [])]

    @property
    def waiting_since(self) -> float | None:
        """When the oldest decision that still waits was asked for. A tool call expires by a rule of its own."""
        held = [hold.at for hold in self.holds if hold.payload.topic != "tool"]
        return min([*held, self.requested_at] if self.request else held, default=None)

    @property
    def reminder_at(self) -> float | None:
        since = self.waiting_since
        return None if since is None or since == self.reminded_for else since + REMIND_AFTER_SECONDS

    def held_at(self, request: int | None) -> Held | None:
        return next((hold.payload for hold in self.holds if hold.seq == request), None)

    def is_held(self, subject: str) -> bool:
        return any(hold.payload.subject == subject for hold in self.holds)

    def subject_of(self, decided: Decided) -> Held | None:
        """None for a decision on a verdict or a round."""
        return next((ruling.held for ruling in self.rulings if ruling.decided == decided), None)

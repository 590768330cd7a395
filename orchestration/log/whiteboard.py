"""A session's whiteboard. A write on a version that is no longer current never overwrites: it becomes a conflict."""

import re
from dataclasses import dataclass, replace

from orchestration.classrooms.classroom import WhiteboardRules
from orchestration.log.verdict import Claim, Entry
from orchestration.text import words

_AMOUNT = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?) ?(?:(k|m|bn?|thousand|million|billion)(?![a-z])|([千万亿]))?")
_SCALES = {"k": 1e3, "t": 1e3, "千": 1e3, "万": 1e4, "m": 1e6, "亿": 1e8, "b": 1e9}


def key_of(typed: str) -> str:
    return re.sub(r"[\s_-]+", " ", words.fold_case(typed)).strip()


@dataclass(frozen=True)
class Conflict:
    # The seq of the event that wrote it, and the key.
    id: str
    seq: int
    writer: str
    claim: Claim
    # Its writer has read the current entry, and still disagrees.
    insisted: bool = False


@dataclass(frozen=True)
class Board:
    # Every version, so that a blind turn can be shown the board as it was.
    history: tuple[Entry, ...] = ()
    withdrawn: tuple[Entry, ...] = ()
    conflicts: tuple[Conflict, ...] = ()

    def entries(self, up_to: int | None = None) -> dict[str, Entry]:
        standing = (entry for entry in self.history if entry not in self.withdrawn)
        return {entry.claim.key: entry for entry in standing if up_to is None or entry.seq <= up_to}

    def write(self, writer: str, claim: Claim, seq: int, now: float) -> "Board":
        current = self.entries().get(claim.key)
        expired = current and current.claim.expires_at is not None and current.claim.expires_at <= now
        if current and not expired and words.tokens(current.claim.text) == words.tokens(claim.text):
            return self
        # While a conflict is open its entry stands still, so that whoever settles it judges what they were shown.
        disputed = any(conflict.claim.key == claim.key for conflict in self.conflicts)
        if current and (disputed or (claim.base != current.version and not expired)):
            return replace(self, conflicts=(*self.conflicts, Conflict(f"{seq}:{claim.key}", seq, writer, claim)))
        return self._set(writer, claim, seq)

    def insist(self, conflict_id: str) -> "Board":
        return replace(
            self, conflicts=tuple(replace(c, insisted=c.insisted or c.id == conflict_id) for c in self.conflicts)
        )

    def settle(self, conflict_id: str, take_new: bool, seq: int) -> "Board":
        conflict = next(conflict for conflict in self.conflicts if conflict.id == conflict_id)
        board = replace(self, conflicts=tuple(other for other in self.conflicts if other is not conflict))
        return board._set(conflict.writer, conflict.claim, seq) if take_new else board

    def without(self, claims: list[Claim]) -> "Board":
        """Their entries are withdrawn, except where a conflict is being settled against one."""
        disputed = {conflict.claim.key for conflict in self.conflicts}
        gone = (e for e in self.history if e.claim in claims and e.claim.key not in disputed)
        return replace(self, withdrawn=(*self.withdrawn, *gone))

    def is_for_a_person(self, conflict: Conflict, rules: WhiteboardRules) -> bool:
        both = f"{conflict.claim.text} {self.entries()[conflict.claim.key].claim.text}"
        amounts = (
            float(number.replace(",", "")) * _SCALES.get((word or sign)[:1], 1)
            for number, word, sign in _AMOUNT.findall(words.fold_case(both))
        )
        # "q3 budget" is as high-stakes as "budget".
        named = words.names_in(conflict.claim.key, [*map(key_of, rules.high_stakes)])
        return bool(named) or (rules.amount is not None and max(amounts, default=0) > rules.amount)

    def _set(self, writer: str, claim: Claim, seq: int) -> "Board":
        version = 1 + sum(entry.claim.key == claim.key for entry in self.history)
        return replace(self, history=(*self.history, Entry(author=writer, claim=claim, version=version, seq=seq)))

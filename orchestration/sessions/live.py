"""Text that models are still writing, for whoever is watching. None of it is stored."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import json_repair

from orchestration.text import words
from orchestration.text.replies import with_backslashes_kept, without_leading_reasoning, without_reasoning

_STRING = r'"(?:[^"\\]|\\.)*'
_SPOKEN = re.compile(rf'"(?:argument|result|answer|comment|synthesis|recommendation)"\s*:\s*({_STRING})')
# The moderator's framing and summaries are lists.
_LISTS = "options|questions|agreed|refuted|disputed|reasons|assumptions|risks|alternatives"
_LISTED = re.compile(rf'"(?:{_LISTS})"\s*:\s*\[((?:\s*{_STRING}"?,?)*)')


class Live:
    def __init__(self) -> None:
        self._watchers: Counter[str] = Counter()
        # Pages ask again and again, and hold no connection. Each counts as watching until then.
        self._watched_until: dict[str, float] = {}
        # By session and step: the member, and its reply so far.
        self._drafts: dict[str, dict[str, tuple[str, str]]] = {}

    @contextmanager
    def watching(self, session_id: str) -> Iterator[None]:
        self._watchers[session_id] += 1
        try:
            yield
        finally:
            self._watchers -= Counter([session_id])

    def watch_for(self, session_id: str, seconds: float) -> None:
        now = time.monotonic()
        self._watched_until = {each: until for each, until in self._watched_until.items() if until > now}
        self._watched_until[session_id] = now + seconds

    def is_watched(self, session_id: str) -> bool:
        """A stream costs several times the CPU of a whole reply, so only then is one asked for."""
        return session_id in self._watchers or self._watched_until.get(session_id, 0) > time.monotonic()

    def write(self, session_id: str, step_key: str, member: str, reply: str) -> None:
        self._drafts.setdefault(session_id, {})[step_key] = (member, reply)

    def clear(self, session_id: str, step_key: str) -> None:
        drafts = self._drafts.get(session_id)
        if drafts and drafts.pop(step_key, None) and not drafts:
            del self._drafts[session_id]

    def drafts(self, session_id: str) -> list[tuple[str, str]]:
        """Each member whose call is under way, with what it has written so far that is meant to be read."""
        return [(member, _readable(reply)) for member, reply in self._drafts.get(session_id, {}).values()]


def _readable(reply: str) -> str:
    reply = with_backslashes_kept(without_reasoning(reply))
    listed = (item for found in _LISTED.findall(reply) for item in re.findall(f'({_STRING})"?', found))
    return " · ".join(filter(None, map(_decoded, [*_SPOKEN.findall(reply)[:1], *listed])))


def _decoded(unfinished: str) -> str:
    value = json_repair.loads(f'[{unfinished}"]')
    text = without_leading_reasoning(str(value[0])) if isinstance(value, list) and value else ""
    return "" if not without_reasoning(text) else words.clean(text)

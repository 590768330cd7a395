"""Text that models are still writing, for whoever is watching. None of it is stored."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import json_repair

from orchestration.models.structured import without_reasoning

_SPOKEN = re.compile(r'"(?:argument|result|answer|comment|synthesis|recommendation)"\s*:\s*("(?:[^"\\]|\\.)*)')


class Live:
    def __init__(self) -> None:
        self._watchers: Counter[str] = Counter()
        # By session and step: the member, and its reply so far.
        self._drafts: dict[str, dict[str, tuple[str, str]]] = {}

    @contextmanager
    def watching(self, session_id: str) -> Iterator[None]:
        self._watchers[session_id] += 1
        try:
            yield
        finally:
            self._watchers -= Counter([session_id])

    def is_watched(self, session_id: str) -> bool:
        """A stream costs several times the CPU of a whole reply, so only then is one asked for."""
        return session_id in self._watchers

    def write(self, session_id: str, step_key: str, member: str, reply: str) -> None:
        self._drafts.setdefault(session_id, {})[step_key] = (member, reply)

    def clear(self, session_id: str, step_key: str) -> None:
        if (drafts := self._drafts.get(session_id)) and drafts.pop(step_key, None) and not drafts:
            del self._drafts[session_id]

    def drafts(self, session_id: str) -> list[tuple[str, str]]:
        """Each member that is writing, with the part of its reply that is meant to be read."""
        found = (
            (member, _SPOKEN.search(without_reasoning(reply)))
            for member, reply in self._drafts.get(session_id, {}).values()
        )
        return [(member, _decoded(spoken[1])) for member, spoken in found if spoken]


def _decoded(unfinished: str) -> str:
    value = json_repair.loads(f'[{unfinished}"]')
    return without_reasoning(str(value[0])) if isinstance(value, list) and value else ""

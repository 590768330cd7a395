"""An upload is read before its session starts. This hands that reading to the session, so that it is done once."""

import threading

from orchestration.files.formats.content import Content
from orchestration.text.language import spoken

# Its launch may be refused, or its session run by another process.
KEPT_SECONDS = 20
# By the file's id, and the language of the notes on it.
_kept: dict[tuple[str, str], Content] = {}


def keep(file_id: str, content: Content) -> None:
    _kept[key := (file_id, spoken.get())] = content
    dropping = threading.Timer(KEPT_SECONDS, _kept.pop, [key, None])
    dropping.daemon = True
    dropping.start()


def take(file_id: str) -> Content | None:
    return _kept.pop((file_id, spoken.get()), None)

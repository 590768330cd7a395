"""Which evidence has expired."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

_UNTIL = re.compile(r"(?i)(?:\b(?:until|till|expires(?: on)?):? |有效期[至到]|直到)\s*(?=([^()（）;；\n]{6,30}))")
_DATE = re.compile(r"\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?|\d\d? [a-z]+ \d{4}|[a-z]+ \d\d? \d{4}")
_LIKE_A_DATE = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}\b")
_FORMATS = ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")


@lru_cache(maxsize=1024)
def expiry_of(line: str, written_at: float | None = None) -> float | None:
    """A line of a brief that says "until 2027-03-31" holds to the end of that day, in UTC.

    A date that was already past when it was written is history, as in "until 2020-01-01 we used Oracle".
    """
    for until in _UNTIL.finditer(line):
        date = _DATE.match(re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|,|(?<=sep)t\b", "", until[1].lower()))
        for form in _FORMATS if date else ():
            with suppress(ValueError):
                day = datetime.strptime(re.sub(r"[-/.年月 ]+", " ", date[0] if date else ""), form).replace(tzinfo=UTC)
                end = (day + timedelta(hours=23, minutes=59, seconds=59)).timestamp()
                if end > (written_at or 0):
                    return end
    return None


def unclear_dates(brief: str) -> list[str]:
    """Such as 01/02/2027, which is another day in another country."""
    found = (_LIKE_A_DATE.match(until[1]) for until in _UNTIL.finditer(brief))
    return [date[0] for date in found if date]

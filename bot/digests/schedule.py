"""A digest's schedule: from what a person types to a cron line, and from that to its slots."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from orchestration.base.errors import Refusal
from orchestration.text.words import fold_case

EXAMPLES = "`daily 9:00`, `weekdays 9am`, `weekly mon 17:30`, a cron line such as `0 9 1 * *`, `now` or `off`"
_DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_TIME = re.compile(r"(?<![\d:.])(\d{1,2})(?:[:.h]?(\d\d))? ?(?:([ap])\.?m\b\.?)?(?!\S)")
_FILLERS = {"at", "on", "every", "each", "and", "weekly", "week"}


def to_cron(typed: str) -> str:
    text = " ".join(fold_case(typed).replace("–", "-").strip("`\"'“”‘’ ").removeprefix("cron").split())
    fields = text.strip("`\"'“”‘’").split()
    if len(fields) >= 5 and all(re.match(r"[\d*]", field) for field in fields[:2]):
        return _checked(fields)
    text = re.sub(r"\bnoon\b", "12:00", re.sub(r"\bmidnight\b", "0:00", text.replace(",", " ").rstrip(".")))
    times = list(_TIME.finditer(text))
    if len(times) != 1:
        raise Refusal(f"A digest needs one time of day. Try {EXAMPLES}.")
    hour, minute = _time_of_day(times[0])
    return f"{minute} {hour} * * {_days(_TIME.sub(' ', text).split())}"


def next_slot(cron: str, zone: str, after: float) -> float:
    """A time that daylight saving skips comes just after the gap; one that it repeats comes once."""
    slots = (slot.timestamp() for slot in CronSim(cron, datetime.fromtimestamp(after, ZoneInfo(zone))))
    # In the second pass of a repeated hour, the first slot offered can be one from the first pass.
    return next(slot for slot in slots if slot > after)


def previous_slot(cron: str, zone: str, before: float) -> float:
    return next(CronSim(cron, datetime.fromtimestamp(before, ZoneInfo(zone)), reverse=True)).timestamp()


def describe(cron: str, zone: str, next_at: float) -> str:
    moment = datetime.fromtimestamp(next_at, ZoneInfo(zone))
    when = CronSim(cron, moment).explain()
    return f"A digest is posted here {when[0].lower()}{when[1:]} ({zone}). Next: {moment:%A %Y-%m-%d at %H:%M}."


def _checked(fields: list[str]) -> str:
    if len(fields) > 5:
        raise Refusal("A cron line has five fields: minute, hour, day of the month, month, day of the week.")
    try:
        cron = " ".join(fields)
        simulation = CronSim(cron, datetime.now(ZoneInfo("UTC")))
    except CronSimError as error:
        raise Refusal(f"That cron line cannot be used: {error}. Try {EXAMPLES}.") from error
    if len(simulation.minutes) > 1:
        raise Refusal("A digest comes at most once an hour. Give one minute in the cron line's first field.")
    if next(simulation, None) is None:
        raise Refusal("That cron line names a day that never comes.")
    return cron


def _time_of_day(found: re.Match[str]) -> tuple[int, int]:
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
    if minute > 59 or hour > 23 or (half and not 1 <= hour <= 12):
        raise Refusal(f"“{found[0].strip()}” is not a time of day. Write it as 17:30 or 5:30pm.")
    return (hour % 12 + (12 if half == "p" else 0) if half else hour), minute


def _days(words: list[str]) -> str:
    named = [word for word in words if word not in _FILLERS]
    if not named and {"weekly", "week"} & set(words):
        raise Refusal("Say which day, as in `weekly mon 17:30`.")
    if named in ([], ["daily"], ["day"], ["everyday"]):
        return "*"
    if named in (["weekdays"], ["weekday"], ["workdays"], ["mon-fri"]):
        return "1-5"
    return ",".join(sorted({_day_number(word) for word in named}))


def _day_number(word: str) -> str:
    for number, day in enumerate(_DAYS):
        if len(word) >= 3 and day.startswith(word.removesuffix("s")):
            return str(number)
    raise Refusal(
        f"“{word[:40]}” is not a day that Homeroom knows. Times are in your own Slack time zone. Try {EXAMPLES}."
    )

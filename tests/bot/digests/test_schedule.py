from datetime import UTC, datetime

import pytest

from bot.digests.schedule import next_slot, to_cron
from orchestration.base.errors import Refusal


@pytest.mark.parametrize(
    ("typed", "cron"),
    [
        ("daily 9:00", "0 9 * * *"),
        ("Every day at 9.30 a.m.", "30 9 * * *"),
        ("daily ９：００", "0 9 * * *"),
        ("daily 12am", "0 0 * * *"),
        ("daily noon", "0 12 * * *"),
        ("weekdays 9am", "0 9 * * 1-5"),
        ("9 PM on weekdays", "0 21 * * 1-5"),
        ("weekly mon 17:30", "30 17 * * 1"),
        ("Tues, Thursdays 5:30pm", "30 17 * * 2,4"),
        ("`0 9 1 * *`", "0 9 1 * *"),
        ("“15 */6 * * MON-FRI”", "15 */6 * * mon-fri"),
    ],
)
def test_schedules_as_people_type_them(typed, cron):
    assert to_cron(typed) == cron


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("daily 25:00", "not a time"),
        ("daily 13pm", "not a time"),
        ("daily 9:5", "one time"),
        ("daily 9am 5pm", "one time"),
        ("weekly 9am", "which day"),
        ("daily 9am PST", "Slack time zone"),
        ("* * * * *", "once an hour"),
        ("0 9 30 2 *", "cron line"),
        ("0 0 9 * * *", "five fields"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(typed, cause):
    with pytest.raises(Refusal, match=cause):
        to_cron(typed)


@pytest.mark.parametrize(
    ("cron", "start", "slots"),
    [
        ("0 9 * * *", "2027-03-13 00:00", ["13 14:00", "14 13:00", "15 13:00"]),
        ("0 9 * * *", "2027-11-06 00:00", ["06 13:00", "07 14:00", "08 14:00"]),
        ("30 2 * * *", "2027-03-13 00:00", ["13 07:30", "14 07:00", "15 06:30"]),  # 2:30 does not exist on the 14th.
        ("30 1 * * *", "2027-11-06 00:00", ["06 05:30", "07 05:30", "08 06:30"]),  # 1:30 comes twice on the 7th.
        ("30 1 * * *", "2027-11-07 06:10", ["08 06:30"]),  # Asked during the second 1:10.
    ],
)
def test_each_day_has_one_slot_across_daylight_saving(cron, start, slots):
    moment, found = datetime.fromisoformat(start).replace(tzinfo=UTC).timestamp(), []
    for _ in slots:
        moment = next_slot(cron, "America/New_York", moment)
        found.append(f"{datetime.fromtimestamp(moment, UTC):%d %H:%M}")
    assert found == slots

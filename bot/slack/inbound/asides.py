"""Guessing that a reply is meant for a colleague. Its author is told of the guess, and can undo it."""

import re
from functools import partial

from bot.slack.client.api import Json
from bot.slack.views import blocks
from bot.slack.workspace import Workspace
from orchestration.text import words
from orchestration.text.language import tr
from storage import schedules
from storage.tables import NoticeRow

UNDO = "send_aside"
# In characters: only a reply's two ends are looked at.
END = 200
_PERSON = r"<(?:@|!subteam\^)\w+(?:\|[^>]*)?>"
_GREETING = r"(?:hey|hi|hello|cc|fyi|thanks|thx|你好|请问)"
_ABOUT = r"(?:to|by|with|from|for|of|on|at|is|be|and|or|than|about|ask|给|是|和|由)"
# "@bo says that it is 40k" reports what Bo said.
_REPORTS = (
    r"(?:['’]s\b|\s*(?:says|said|thinks|thought|told|tells|mentioned|confirmed|found|reports|wants|说|认为|表示))"
)
_OPENS_WITH_COLLEAGUE = re.compile(rf"\A\W*?(?:{_GREETING}\W*?)?{_PERSON}(?!{_REPORTS})", re.IGNORECASE)
# "What do you think @bo?" is to Bo, and "Can it be run by @bo?" is only about Bo.
_ENDS_WITH_COLLEAGUE = re.compile(rf"((?<![A-Za-z]){_ABOUT}\s*)?(?:{_PERSON}\s*)+[?？]?\Z", re.IGNORECASE)


def seems_for_a_colleague(text: str, members: list[str]) -> bool:
    ending = _ENDS_WITH_COLLEAGUE.search(text.rstrip()[-END:])
    if not (_OPENS_WITH_COLLEAGUE.match(text[:END]) or (ending and not ending[1])):
        return False
    # Here an agent counts as named only as it is spelt, so "@bo, page the operator" stays among people.
    said = re.sub(_PERSON, " ", text)
    return not any(name in said or f"@{name}".lower() in said.lower() for name in words.names_in(said, members))


async def tell_of_the_guess(workspace: Workspace, session_id: str, message: Json) -> None:
    """Once, however often the reply is delivered or read again."""
    channel, user = message["channel"], message["user"]
    notice = NoticeRow(id=f"aside:{channel}:{message['ts']}", kind="aside", to=user, done=True)
    if await workspace.homeroom.database.write(partial(schedules.claim, notice=notice), urgent=True):
        told = blocks.notice(tr("That looked like a word to a colleague, so the agents did not get it."))
        told["blocks"].append(
            blocks.actions(blocks.button(UNDO, tr("Send it to the agents"), f"{session_id}:{message['ts']}"))
        )
        where: Json = {"channel": channel, "user": user, "thread": message["thread_ts"], "response_url": None}
        workspace.later(workspace.api.whisper(told, **where))

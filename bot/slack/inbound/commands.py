"""`/homeroom` and its forms."""

import json
import time
from contextlib import suppress
from functools import partial

from bot.app.ask import Ask
from bot.narration import spending
from bot.narration.markdown import bullets, linked, literal, paragraphs
from bot.narration.standing import describe
from bot.slack.client.api import Json
from bot.slack.inbound import classroom_commands, memory_commands, reading_back
from bot.slack.inbound.command_text import (
    Brief,
    Decisions,
    Digest,
    Doubtful,
    Edit,
    Export,
    Forget,
    Recall,
    Show,
    Use,
    parse,
)
from bot.slack.inbound.digest_command import on_digest
from bot.slack.inbound.launch import launch, launch_form
from bot.slack.views import blocks, classroom_forms, forms, rich_text
from bot.slack.workspace import Workspace
from orchestration.base import limits
from orchestration.base.errors import NotFound, Refusal
from orchestration.log.events import Person
from orchestration.log.freshness import expiry_of, unclear_dates
from orchestration.people.directory import Directory
from orchestration.sessions.session import Session
from orchestration.text import words
from orchestration.text.language import tr
from storage import channels, decisions, log
from storage.tables import ChannelRow

STATUS_SESSIONS = 10
ASK_ANYWAY = "ask_anyway"

_HELP = """\
**Ask**
- `/homeroom Postgres or DynamoDB for billing?` starts a session. `/homeroom` alone opens a form.
- Or mention me in any channel or thread, or send me a direct message. A plain question gets a short answer.
- Add `--classroom NAME`, `--rounds N`, `--every N` for the rounds between summaries, or `--budget USD`.

**In the thread**
- Reply to steer the next turn. Name an agent to make it answer.
- Start with `//`, or with a colleague's @name, to keep a reply from the agents.
- After the end, mention me to follow up. **Details** shows everything, and `/homeroom export ID` posts it as a file.

**This channel**
- `/homeroom list` shows the classrooms, and `/homeroom use NAME` picks one.
- `use NAME --in-channel` posts turns in the channel; `--quiet` posts only summaries and the verdict.
- `/homeroom new` makes a classroom, `/homeroom edit NAME` changes or copies one, `/homeroom chat AGENT` tries an agent.
- `/homeroom brief` edits standing facts that every session here is given.
- `/homeroom status` shows the settings, the sessions and this month's spend.

**Memory**
- `/homeroom decisions [TEXT]` searches this channel's decisions. `export ID adr` posts one as a decision record.
- `/homeroom recall TEXT` searches what this channel has asked and decided.
- `/homeroom digest daily 9:00` posts a digest. Also `weekdays 9am`, `weekly mon 17:30`, a cron line, `now`, `off`.
- `/homeroom forget` erases a session of yours or, for an admin, any session or the channel."""

_DISPLAYS = {
    "thread": "turns go in each session's thread",
    "in_channel": "turns go in the channel itself",
    "quiet": "only summaries and the verdict are posted",
}


async def on_command(workspace: Workspace, by: Person, command: Json) -> Json | None:
    """Returns what only this person should see, if anything."""
    channel = await workspace.channel(command["channel_id"])
    chosen, directory = channel.chosen, channel.directory
    carried = {"channel": channel.id, "response_url": command.get("response_url")}
    agents = [agent.name for room in directory.classrooms.values() for agent in room.agents]
    request = parse(await workspace.people.decode(limits.checked_markup("question", command.get("text") or "")), agents)
    if isinstance(request, Ask) and (request.question or request.chat):
        await launch(
            workspace, request, by, channel, f"command:{command['trigger_id']}", response_url=carried["response_url"]
        )
        return None
    match request:
        case Ask():
            form = await launch_form(workspace, request, by, channel, carried)
        case Edit(classroom=str(name)):
            form = await classroom_commands.edit_form(workspace, by, name, carried)
        case Edit():
            form = classroom_forms.first(carried)
        case Forget():
            form = await memory_commands.forget_form(workspace, by, request, carried)
        case Recall():
            await memory_commands.start_recall(workspace, request.text, command)
            return None
        case Export():
            session = await _to_export(workspace, channel.id, request)
            file_format, where = "adr" if request.as_record else "md", carried | {"user": by.id}
            await reading_back.export(workspace, session, file_format, command["trigger_id"], where)
            return None
        case Decisions():
            return _answer(await reading_back.decisions_in(workspace, channel.id, request.text))
        case Doubtful():
            doubt = tr("“{text}” reads like a command, but is none. `/homeroom help` lists them.", text=request.text)
            anyway = blocks.button(
                ASK_ANYWAY, tr("Ask it as a question"), json.dumps([command["trigger_id"], request.text])
            )
            return blocks.notice(doubt) | {"blocks": [blocks.context(doubt), blocks.actions(anyway)]}
        case Digest():
            answer = await on_digest(workspace, request, command)
            return _answer(answer) if answer else None
        case Brief():
            brief = f"{chosen.brief}\n{request.addition}".strip()
            limits.check_length("brief", brief)
            form = forms.brief(brief, carried)
        case Use():
            return _answer(await _use(workspace, directory, chosen, request))
        case Show(what="status"):
            return _answer(await _status(workspace, chosen))
        case Show(what="list"):
            return _answer(_list(directory, chosen))
        case _:
            return _answer(_HELP)
    await workspace.api.call("views.open", trigger_id=command["trigger_id"], view=form)
    return None


async def on_ask_anyway(workspace: Workspace, by: Person, body: Json) -> None:
    trigger_id, text = json.loads(body["actions"][0]["value"])
    channel = await workspace.channel(body["channel"]["id"])
    await launch(workspace, Ask(text), by, channel, f"command:{trigger_id}", response_url=body.get("response_url"))


async def _to_export(workspace: Workspace, channel: str, request: Export) -> Session:
    """By default the newest: for a record a decision, and in any case more than a short answer, if there is one."""
    sessions, read = workspace.homeroom.sessions, workspace.homeroom.database.read
    ids = [request.session] if request.session else []
    if not ids and request.as_record:
        ids = [
            each.row.id
            for each in await read(partial(decisions.search, wanted=decisions.Filter(channels=[channel]), limit=1))
        ]
    if not ids:
        ids = [
            state.id
            for state in sorted(
                await sessions.newest(STATUS_SESSIONS, channel),
                key=lambda each: (each.is_short_answer, -each.started_at),
            )
        ]
    with suppress(NotFound):
        if ids and (session := await sessions.find(ids[0])).state.start.channel == channel:
            return session
    raise Refusal(tr("This channel has no such session. Its id is at the foot of its card."))


async def on_brief_form(workspace: Workspace, by: Person, view: Json) -> None:
    values, carried = forms.submitted(view)
    brief = words.clean(values.get(forms.TEXT, ""))
    limits.check_length("brief", brief)
    await workspace.homeroom.database.write(
        partial(channels.set_brief, channel=carried["channel"], brief=brief), urgent=True
    )
    workspace.later(workspace.api.whisper(blocks.notice(_saved(brief)), user=by.id, thread=None, **carried))


def _saved(brief: str) -> str:
    lines = ["Saved. New sessions in this channel are given the brief." if brief else "The brief is removed."]
    for line in brief.split("\n"):
        lines += (
            [f"“{words.clip(line, 60)}” expires after {words.day(end)}."]
            if (end := expiry_of(line, time.time()))
            else []
        )
    lines += [
        f"“{date}” could be two dates, so it sets no expiry. Write it as 2027-03-31." for date in unclear_dates(brief)
    ]
    return "\n".join(lines)


def _answer(markdown: str) -> Json:
    return blocks.message(rich_text.messages(markdown))


async def _use(workspace: Workspace, directory: Directory, chosen: ChannelRow, use: Use) -> str:
    if use.classroom is None and use.display == "thread":
        raise Refusal(f"Say which classroom to use: {', '.join(directory.classrooms)}.")
    name, _ = directory.named(use.classroom or chosen.classroom)
    save = partial(channels.set_classroom, channel=chosen.id, classroom=name, display=use.display)
    await workspace.homeroom.database.write(save, urgent=True)
    return f"This channel now uses **{literal(name)}**, and {_DISPLAYS[use.display]}."


def _list(directory: Directory, chosen: ChannelRow) -> str:
    current = chosen.classroom or directory.default
    lines = (
        f"**{literal(name)}** ({classroom.mode}{', in use here' if name == current else ''}): "
        + literal(f"{classroom.description} {', '.join(agent.name for agent in classroom.agents)}.")
        for name, classroom in directory.classrooms.items()
    )
    return paragraphs(bullets("Classrooms", lines), "Pick one with `/homeroom use NAME`.")


async def _status(workspace: Workspace, chosen: ChannelRow) -> str:
    lines = []
    for state in await workspace.homeroom.sessions.newest(STATUS_SESSIONS, chosen.id):
        question = linked(words.clip(state.start.question, 80), await workspace.link_to(chosen.id, state.id))
        lines.append(f"{question} · {literal(words.clip(describe(state), 80))}")
    if (older := await workspace.homeroom.database.read(partial(log.count_in, channel=chosen.id)) - len(lines)) > 0:
        lines.append(tr("and {n} more, which `/homeroom recall` searches", n=older))
    name = chosen.classroom or workspace.homeroom.config.default_classroom
    return paragraphs(
        f"This channel uses **{literal(name)}**, and {_DISPLAYS[chosen.display]}.",
        f"**Brief:** {literal(chosen.brief)}" if chosen.brief else "It has no brief. Add one with `/homeroom brief`.",
        bullets("Sessions", lines) or "No sessions yet.",
        spending.month_so_far(*await workspace.homeroom.ledger.month_so_far(), workspace.homeroom.config.budgets.month),
    )

"""Starting a session in a channel, from a command, the form or a follow-up."""

from functools import partial

from bot.narration import verdicts
from bot.narration.passages import describe
from bot.slack.command_text import Ask
from bot.slack.workspace import Workspace
from orchestration import actions, events
from orchestration.errors import Refusal
from orchestration.state import State
from storage import channels, log, threads
from storage.database import Transaction
from storage.tables import ThreadRow


async def launch(
    workspace: Workspace,
    ask: Ask,
    by: events.Person,
    channel: str,
    action_id: str,
    *,
    response_url: str | None = None,
    follows: State | None = None,
) -> None:
    homeroom = workspace.homeroom
    chosen = await homeroom.database.read(partial(channels.get, channel=channel))
    inherited = follows.start.classroom_name if follows else chosen.classroom
    name, classroom = homeroom.config.classroom_named(ask.classroom or inherited)
    started = events.Started(
        by=by,
        question=ask.question,
        classroom_name=name,
        classroom=classroom.with_limits(ask.rounds, ask.every),
        models=homeroom.models_of(classroom),
        channel=channel,
        brief=chosen.brief,
        follows=follows.id if follows else None,
        earlier=_outcome_of(follows) if follows else "",
    )

    def open_thread(transaction: Transaction, session_id: str) -> None:
        if log.count_running_in_channels(transaction) > (most := homeroom.config.slack.max_sessions):
            raise Refusal(f"The limit of {most} sessions at once is reached. Wait for one to end, or stop one.")
        thread = ThreadRow(session_id=session_id, channel=channel, display=chosen.display, response_url=response_url)
        threads.create(transaction, thread)

    await actions.start(homeroom.sessions, started, action_id, open_thread)


def _outcome_of(state: State) -> str:
    parts = [f"Its question: {state.start.question}"]
    parts += [f"{note.by.name} said: {note.text}" for note in state.notes]
    if verdict := state.verdict:
        parts.append(f"Its verdict: {verdicts.title(verdict)}. {verdict.recommendation} {' '.join(verdict.reasons)}")
        parts += [f"Idea: {group.title}" for group in verdict.ideas[: verdicts.TOP]]
    return "\n".join([*parts, f"How it ended: {describe(state)}"])

"""Where a session stands, in a few plain words."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from orchestration.log import events, team
from orchestration.log.state import State
from orchestration.models.embedded.builtin import STARTER
from orchestration.text.language import tr

if TYPE_CHECKING:
    from orchestration.modes.mode import Mode


def describe(state: State) -> str:
    if state.failure:
        return tr("Out of budget") if state.out_of_budget else tr("Failed")
    if state.lapsed:
        return tr("Closed after seven quiet days") if state.is_chat else tr("Lapsed undecided")
    if state.approvals.decision:
        return describe_decision(state.approvals.decision, state)
    if state.stopped_by:
        return tr("Stopped by {name}", name=state.stopped_by.name)
    if state.ended:
        return tr("Answered") if state.is_short_answer else tr("Finished")
    if state.status == "waiting":
        return _waiting(state)
    if state.is_routing:
        return tr("Reading the question")
    return tr("Writing the verdict") if state.closed else _mode(state).activity(state)


def wanted(state: State) -> str:
    """What people should do now, if anything."""
    if state.ended:
        return ""
    if state.failure:
        return (
            tr("Mend what is named below, then press Resume.")
            if not state.extendable
            else tr("Extend its budget, or stop it.")
        )
    if state.goes_ahead_at:
        return tr("Answer its questions in the thread, or it goes ahead in ten minutes.")
    if state.paused_seq:
        return tr("Answer the moderator in the thread.") if state.asks_the_team else tr("Press Resume to go on.")
    if not state.approvals.open_requests:
        return ""
    if not state.approvals.request:
        return tr("Something in the thread waits for approval.")
    return (
        tr("An approver must approve it, send it back or reject it.")
        if state.classroom.approvers
        else tr("Approve it, send it back or reject it.")
    )


def by_batch(batched: events.Batched) -> str:
    return tr(
        "To stay within its budget, the rest goes through the provider's batch API. That takes up to a day for each "
        "step, so expect the verdict by {moment} UTC, and often much sooner.",
        moment=f"{datetime.fromtimestamp(batched.verdict_by, UTC):%Y-%m-%d %H:%M}",
    )


def progress(state: State) -> str:
    return _mode(state).progress(state)


def describe_models(state: State) -> str:
    by_model: dict[str, list[str]] = {}
    for name, model in state.models.items():
        label = tr("{model} (only shows the flow)", model=model) if f"{model}.gguf" == STARTER.file else model
        by_model.setdefault(label, []).append(name)
    if len(by_model) == 1:
        return next(iter(by_model))
    return "; ".join(tr("{names} on {model}", names=", ".join(names), model=model) for model, names in by_model.items())


def describe_decision(decided: events.Decided, state: State) -> str:
    held, approved = state.approvals.subject_of(decided), decided.outcome == "approved"
    if held and held.topic == "unknown":
        said = (
            tr("{name} says that {title} went through")
            if approved
            else tr("{name} says that {title} did not go through")
        )
    elif held and held.topic == "conflict":
        said = (
            tr("{name} took the new value of “{title}”")
            if approved
            else tr("{name} kept the current value of “{title}”")
        )
    elif held:
        said = {
            "approved": tr("“{title}” approved by {name}"),
            "sent_back": tr("“{title}” sent back by {name}"),
            "rejected": tr("“{title}” rejected by {name}"),
        }[decided.outcome]
    elif not approved:
        said = tr("Rejected by {name}") if decided.outcome == "rejected" else tr("Sent back by {name}")
    elif not state.verdict:
        said = tr("Round {round} approved by {name}")
    elif decided.option != state.verdict.option:
        said = tr("Approved by {name}: {option}, which was not the recommendation")
    else:
        said = tr("Approved by {name}: {option}") if decided.option else tr("Approved by {name}")
    named = said.format(
        name=team.approvers(state) or decided.by.name,
        title=held and held.title,
        round=state.released_round,
        option=decided.option,
    )
    return named + (f": {decided.note}" if decided.note else "")


def _mode(state: State) -> "Mode":
    from orchestration.modes.registry import mode_of  # Slow to import, and a list of sessions seldom needs it.

    return mode_of(state.classroom)


def _waiting(state: State) -> str:
    if state.approvals.request:
        return (
            tr("Waiting for a decision") if state.verdict else tr("Round {round} waits for approval", round=state.round)
        )
    if state.paused_seq:
        return tr("Waiting for the team's answer") if state.asks_the_team else tr("Paused")
    if state.approvals.holds:
        return tr(
            "Waiting for a decision on {what}",
            what=", ".join(f"“{hold.payload.title}”" for hold in state.approvals.holds),
        )
    below = [child.delegated.agent for child in state.children if child.waits]
    return (
        tr("Waiting for a person in the session of {below}", below=", ".join(below)) if below else tr("Reply to talk")
    )


def came_from(state: State) -> str:
    return "Slack" if state.start.channel else {"terminal": "terminal", "mcp": "MCP"}.get(state.start.by.id, "web")


def when_heard(reply: events.Steered, state: State) -> str:
    """Empty if the agents take it up at once."""
    if reply.named or not (state.halted or state.approvals.open_requests):
        return ""
    button = tr("Resume") if state.halted else tr("Send back") if state.verdict else tr("Approve")
    hint = tr(" A reply decides nothing; the buttons do.") if state.approvals.open_requests else ""
    return tr("The agents take this up after {button}.{hint}", button=button, hint=hint)

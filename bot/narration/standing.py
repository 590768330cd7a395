"""Where a session stands, in a few plain words."""

from orchestration.log import events
from orchestration.log.state import State
from orchestration.models.embedded.builtin import STARTER
from orchestration.modes.registry import mode_of


def describe(state: State) -> str:
    if state.failure:
        return "Out of budget" if state.out_of_budget else "Failed"
    if state.lapsed:
        return "Closed after seven quiet days" if state.is_chat else "Lapsed undecided"
    if state.approvals.decision:
        return describe_decision(state.approvals.decision, state)
    if state.stopped_by:
        return f"Stopped by {state.stopped_by.name}"
    if state.ended:
        return "Answered" if state.is_short_answer else "Finished"
    if state.status == "waiting":
        return _waiting(state)
    if state.is_routing:
        return "Reading the question"
    return "Writing the verdict" if state.closed else mode_of(state.classroom).activity(state)


def wanted(state: State) -> str:
    """What people should do now, if anything."""
    if state.ended:
        return ""
    if state.failure:
        return (
            "Mend what is named below, then press Resume." if not state.extendable else "Extend its budget, or stop it."
        )
    if state.goes_ahead_at:
        return "Answer its questions in the thread, or it goes ahead in ten minutes."
    if state.paused_seq:
        return "Answer the moderator in the thread." if state.asks_the_team else "Press Resume to go on."
    if not state.approvals.open_requests:
        return ""
    if not state.approvals.request:
        return "Something in the thread waits for approval."
    return (
        "An approver must approve it, send it back or reject it."
        if state.classroom.approvers
        else "Approve it, send it back or reject it."
    )


def progress(state: State) -> str:
    return mode_of(state.classroom).progress(state)


def describe_models(state: State) -> str:
    by_model: dict[str, list[str]] = {}
    for name, model in state.models.items():
        label = f"{model} (only shows the flow)" if f"{model}.gguf" == STARTER.file else model
        by_model.setdefault(label, []).append(name)
    if len(by_model) == 1:
        return next(iter(by_model))
    return "; ".join(f"{', '.join(names)} on {model}" for model, names in by_model.items())


def describe_decision(decided: events.Decided, state: State) -> str:
    name, note = decided.by.name, f": {decided.note}" if decided.note else ""
    if held := state.approvals.subject_of(decided):
        if held.topic == "unknown":
            went = "went" if decided.outcome == "approved" else "did not go"
            return f"{name} says that {held.title} {went} through{note}"
        if held.topic == "conflict":
            took = "took the new" if decided.outcome == "approved" else "kept the current"
            return f"{name} {took} value of “{held.title}”{note}"
        return f"“{held.title}” {decided.outcome.replace('_', ' ')} by {name}{note}"
    if decided.outcome != "approved":
        return f"{decided.outcome.replace('_', ' ').capitalize()} by {name}{note}"
    if not state.verdict:
        return f"Round {state.released_round} approved by {name}"
    instead = ", which was not the recommendation" if decided.option != state.verdict.option else ""
    return f"Approved by {name}" + (f": {decided.option}{instead}" if decided.option else "")


def _waiting(state: State) -> str:
    if state.approvals.request:
        return "Waiting for a decision" if state.verdict else f"Round {state.round} waits for approval"
    if state.paused_seq:
        return "Waiting for the team's answer" if state.asks_the_team else "Paused"
    if state.approvals.holds:
        return f"Waiting for a decision on {', '.join(f'“{hold.payload.title}”' for hold in state.approvals.holds)}"
    below = [child.delegated.agent for child in state.children if child.waits]
    return f"Waiting for a person in the session of {', '.join(below)}" if below else "Reply to talk"


def came_from(state: State) -> str:
    return "Slack" if state.start.channel else "terminal" if state.start.by.id == "terminal" else "web"


def when_heard(reply: events.Steered, state: State) -> str:
    """Empty if the agents take it up at once."""
    if reply.named or not (state.halted or state.approvals.open_requests):
        return ""
    button = "Resume" if state.halted else "Send back" if state.verdict else "Approve"
    hint = " A reply decides nothing; the buttons do." if state.approvals.open_requests else ""
    return f"The agents take this up after {button}.{hint}"

"""What must hold once the faults have stopped. Each check yields a line for every breach."""

import re
from collections import Counter

from bot.slack.views.posts import Post, Shown
from orchestration.base.errors import Refusal
from orchestration.log import events
from orchestration.log.fold import replay
from orchestration.people.offers import ACTIONS, Attempt
from tests.fakes.block_kit import controls, words


def nothing_acknowledged_is_lost(case, session, outages):
    said = [event.payload.text for event in session.events if isinstance(event.payload, events.Steered)]
    if said != case.replies:
        yield f"lost or repeated replies: {said} of {case.replies}"
    decided = Counter(decision.request for decision in session.state.payloads(events.Decided))
    for request, sent_at, acknowledged_at in case.approvals:
        # A click that cannot be saved is acknowledged too, and its author is told so.
        told = any(start <= acknowledged_at and sent_at <= end for start, end in outages)
        # Its button shows until the thread has caught up with a Stop, and is rightly refused meanwhile.
        too_late = any(stop.at <= acknowledged_at for stop in session.state.logged(events.Stopped))
        if decided[request] != 1 and not ((told or too_late) and not decided[request]):
            then = [event.payload.kind for event in session.events[request:]]
            yield f"the approval of {request} counts {decided[request]} times; after it came {then}"


def each_press_counts_once(case, session, outages):
    """One that is not in the log must have been refused, which the log can tell: its button did not fit just then."""
    logged = Counter(event.id for event in session.events)
    for label, trigger, sent_at, acknowledged_at in case.presses:
        if logged[f"click:{trigger}"] or any(start <= acknowledged_at and sent_at <= end for start, end in outages):
            continue
        last = [event.seq for event in session.events if event.at <= acknowledged_at]
        states = (
            replay(session.events[:seq]) for seq in last if seq == last[-1] or session.events[seq].at >= sent_at - 1
        )
        if all(_takes(state, label) for state in states):
            yield f"a press of {label} was lost"
    pressed = Counter(label for label, *_ in case.presses)
    for label, kind in (("Interrupt", events.Interrupted), ("Resume", events.Resumed), ("Stop", events.Stopped)):
        if len(session.state.logged(kind)) > pressed[label]:
            yield f"{label} counts more often than it was pressed"


def _takes(state, label):
    try:
        ACTIONS[label.lower()].check(state, Attempt(events.Person(id="UADMIN", name="Adele"), admin=True))
    except Refusal:
        return False
    return True


def messages_are_whole_and_in_order(case, session, slack):
    thread = [message for message in slack.thread(case.root) if "bot_id" in message and _key(message) != "card"]
    posted = [_key(message) for message in thread if not _key(message).endswith(".noted")]
    shown, expected = Shown(replay(session.events[:1]), "thread"), []
    for event in session.events[1:]:
        shown, acts = shown.advance(event)
        expected += [act.key for act in acts if isinstance(act, Post) and not act.key.endswith(".noted")]
    if missing := [key for key in expected if key not in posted]:
        yield f"missing messages {missing}"
    elif [*dict.fromkeys(posted)] != expected:
        yield f"messages out of order: {posted}"
    # And again without the code that makes the posts.
    turns = [turn.payload for turn in session.state.turns]
    seen = [turn for message in thread for turn in turns if _is_turn(message, turn)]
    if seen != turns or len({(turn.agent, turn.round) for turn in turns}) < len(turns):
        yield "the thread's turns are not those of the log, once each"


def no_message_is_doubled(slack, tally):
    # Only a process that freezes just as it sends can post a double, which is then deleted.
    if tally["doubles deleted"] > tally["freezes"]:
        yield f"doubled messages showed for a while: {tally['doubles deleted']}"
    names = (message["metadata"]["event_payload"] for message in slack.messages if "metadata" in message)
    counts = Counter((name["session"], name["key"]) for name in names)
    yield from (f"doubled message {key} of {owner}" for (owner, key), count in counts.items() if count > 1)
    questions = Counter(words(card).partition("?")[0] for card in slack.cards)
    yield from (f"doubled session: {question}" for question, count in questions.items() if count > 1)


def no_call_ran_twice_or_unapproved(case, session, refunds):
    approved = [
        r for r in session.state.approvals.rulings if r.held.topic == "tool" and r.decided.outcome == "approved"
    ]
    if (runs := refunds.count(str(case.number))) > len(approved):
        yield f"a refund ran {runs} times on {len(approved)} approvals"


def no_cap_was_passed(cases, sessions, billed, channel_cap):
    channels = Counter()
    for case in cases:
        channels[case.channel] += billed[case.number]
        if billed[case.number] > (cap := sessions[case.number].state.budget.tokens):
            yield f"case {case.number} was billed {billed[case.number]} tokens under a cap of {cap}"
    yield from (f"{name} was billed {tokens} tokens" for name, tokens in channels.items() if tokens > channel_cap)


def nothing_is_stuck(case, session, slack, unsettled):
    if not (case.done and session.state.ended) or session.id in unsettled:
        yield f"stuck: {session.state.status} at seq {session.state.seq}"
    elif stale := [_key(message) for message in slack.thread(case.root) if controls(message)]:
        yield f"buttons are left on {stale}"


def no_fault_was_unforeseen(log):
    # Procrastinate prints one when it cannot mark a job done, and Slack's SDK when a socket drops before an ack.
    yield from re.findall(
        r"(?m)^.*\] (?!Task exception|.*closing transport)(.*)\n[ +]*(?:Exception Group )?Traceback", log
    )


def _is_turn(message, turn):
    return message.get("username") == turn.agent and turn.text in words(message)


def _key(message):
    return message["metadata"]["event_payload"]["key"]

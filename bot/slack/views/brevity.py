"""Which of a session's events are worth a message in Slack. The rest stay one click away, under Details."""

from orchestration.log import events, positions
from orchestration.log.state import State
from orchestration.modes.debate.state import DebateKeys
from orchestration.modes.debate.tally import names_in_play
from orchestration.text.novelty import says_something_new


def is_needless(payload: events.Payload, state: State) -> bool:
    """`state` is the one just after it."""
    match payload:
        case events.Grouped() | events.Passed(task="pass") | events.Routed(effort="answer" | "debate" | "review"):
            return True
        case events.Answered(note=0):  # The card is the answer.
            return True
        case events.Attached(problem=None, note=""):  # The card lists what the session began with.
            return not any(file.id == payload.file for reply in _later_files(state) for file in reply)
        case events.Spoke():
            return _repeats(payload, state)
    return False


def is_talk(payload: events.Payload) -> bool:
    """What a quiet channel is spared."""
    if isinstance(payload, events.Passed):
        return payload.task == "turn"
    if isinstance(payload, events.FloorGiven):
        return payload.to is not None
    return payload.routine


def allowance(state: State) -> int | None:
    """How many messages a debate may post between one act of a person and its verdict. None where it has been given
    rounds or summaries of its own. It is enough for the opening, two rounds and a summary.
    """
    keys, usual = state.classroom.own(DebateKeys), DebateKeys()
    pace = ("max_rounds", "summarize_every", "stop_early", "order")
    is_usual = state.classroom.mode == "debate" and all(getattr(keys, key) == getattr(usual, key) for key in pace)
    return 3 + 2 * len(state.classroom.speakers) if is_usual and state.classroom.approval != "every_round" else None


def _later_files(state: State) -> list[list[events.Attachment]]:
    later = [reply.files for reply in state.payloads(events.Steered)]
    ids = {file.id for files in later for file in files}
    return later + [read.files for read in state.payloads(events.Attached) if read.file in ids]


def _repeats(turn: events.Spoke, state: State) -> bool:
    """An agent's first turn is always posted, and so is one that changes its position or brings evidence."""
    earlier = [each.payload for each in state.turns[:-1]]
    own = [each for each in earlier if each.agent == turn.agent]
    if (
        not own
        or turn.discloses
        or turn.evidence
        or positions.is_open_ended(state)
        or own[-1].position != turn.position
    ):
        return False
    said = [state.start.question, *(each.text for each in earlier)]
    return not says_something_new(turn.text, said, names_in_play(state))
